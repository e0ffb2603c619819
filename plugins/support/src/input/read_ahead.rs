//! Reading a stream on other threads, ahead of its parser. They may parse some of it too.

use std::any::Any;
use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;

const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_AHEAD: usize = 6;
/// The room before each block for what the parser left of the last. Only that is then copied.
const ROOM: usize = 16 << 10;
/// More would only wait for the one thread that takes their results in.
const MOST_THREADS: usize = 4;

/// What is worked out from each block of a stream, before the parser reaches it.
pub trait Preview: Any + Send {
    /// Replaces what it holds. The block starts at `offset`, and starts and ends anywhere.
    fn fill(&mut self, offset: u64, block: &[u8]);
}

pub(super) type NewPreview = fn() -> Box<dyn Preview>;

/// The threads end with the stream, or soon after this is dropped.
pub(super) struct ReadAhead {
    /// Where each block will arrive, in the stream's order.
    coming: Receiver<Receiver<(Block, io::Result<usize>)>>,
    spent: Sender<Block>,
    /// That of the newest block.
    pub preview: Option<Box<dyn Preview>>,
    /// The offset since which all blocks were ASCII.
    pub ascii_since: u64,
    /// Why no more blocks come, for a parser that asks again after an error.
    failure: String,
}

#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    end: u64,
    is_ascii: bool,
    preview: Option<Box<dyn Preview>>,
}

/// What the threads take turns at.
struct Source {
    /// `None` after the last block, which is empty or ends in an error.
    reader: Option<Box<dyn Read + Send>>,
    offset: u64,
    coming: SyncSender<Receiver<(Block, io::Result<usize>)>>,
    spent: Receiver<Block>,
}

impl ReadAhead {
    pub fn start(
        reader: Box<dyn Read + Send>,
        offset: u64,
        new_preview: Option<NewPreview>,
    ) -> io::Result<Self> {
        let ((announce, coming), (spent, to_fill)) =
            (mpsc::sync_channel(BLOCKS_AHEAD), mpsc::channel());
        let source = Source { reader: Some(reader), offset, coming: announce, spent: to_fill };
        let source = Arc::new(Mutex::new(source));
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        for _ in 0..new_preview.map_or(1, |_| cores().min(MOST_THREADS)) {
            let source = source.clone();
            thread::Builder::new()
                .spawn(move || while next_block(&source, new_preview).is_some() {})?;
        }
        let failure = "its reading stopped".into();
        Ok(Self { coming, spent, preview: None, ascii_since: offset, failure })
    }

    /// Adds at least `wanted` bytes to `buffer[*start..]`, which may move. Fewer mean the end.
    /// The bytes before an error are added too.
    pub fn extend(
        &mut self,
        buffer: &mut Vec<u8>,
        start: &mut usize,
        wanted: usize,
    ) -> io::Result<usize> {
        let mut added = 0;
        while added < wanted {
            let next = self.coming.recv().and_then(|block| block.recv());
            let (mut block, outcome) = next.map_err(|_| io::Error::other(&*self.failure))?;
            let kept = &buffer[*start..];
            if let Some(first) = ROOM.checked_sub(kept.len()) {
                block.bytes[first..ROOM].copy_from_slice(kept);
                std::mem::swap(buffer, &mut block.bytes);
                *start = first;
            } else {
                buffer.drain(..std::mem::take(start));
                buffer.extend_from_slice(&block.bytes[ROOM..]);
            }
            std::mem::swap(&mut self.preview, &mut block.preview);
            if !block.is_ascii {
                self.ascii_since = block.end;
            }
            // One that grew around a long value would hold on to its memory.
            if block.bytes.capacity() < 2 * BLOCK_BYTES {
                let _ = self.spent.send(block);
            }
            match outcome.inspect_err(|error| self.failure = error.to_string())? {
                0 => break,
                count => added += count,
            }
        }
        Ok(added)
    }
}

/// Reads one block and delivers it. `None` once there is no other, or nobody to take it.
fn next_block(source: &Mutex<Source>, new_preview: Option<NewPreview>) -> Option<()> {
    let (deliver, arrival) = mpsc::sync_channel(1);
    let mut source = source.lock().ok()?;
    let mut reader = source.reader.take()?;
    source.coming.send(arrival).ok()?;
    let mut block = source.spent.try_recv().unwrap_or_default();
    block.bytes.resize(ROOM, 0);
    block.bytes.reserve_exact(BLOCK_BYTES);
    let outcome = reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block.bytes);
    let (offset, text) = (source.offset, &block.bytes[ROOM..]);
    block.end = offset + text.len() as u64;
    source.offset = block.end;
    source.reader = matches!(outcome, Ok(1..)).then_some(reader);
    drop(source);

    block.is_ascii = text.is_ascii();
    if let Some(new) = new_preview {
        block.preview.get_or_insert_with(new).fill(offset, text);
    }
    deliver.send((block, outcome)).ok()
}

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor, ErrorKind, Read};

    use proptest::strategy::Strategy;

    use crate::input::window::Window;

    struct Failing(ErrorKind);

    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::new(self.0, "the cause"))
        }
    }

    #[test]
    fn an_error_keeps_its_cause_when_asked_again() {
        let mut window = Window::new(Box::new(Failing(ErrorKind::FileTooLarge)), 0);
        window.read_ahead(None).unwrap();
        let causes = [(); 2].map(|()| window.extend("a value").unwrap_err().to_string());
        assert_eq!(causes, ["the cause"; 2]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(24))]

        #[test]
        fn every_byte_arrives_in_its_place_however_much_is_left_unread(
            words in proptest::prop_oneof![0..600_000u32, (0..9u32).prop_map(|it| it << 16)],
            left in proptest::collection::vec(proptest::prop_oneof![0..40_000usize, 0..900_000usize], 1..5),
            is_cut_off: bool,
        ) {
            let bytes: Vec<_> = (0..words).flat_map(u32::to_le_bytes).collect();
            let end = Failing(ErrorKind::UnexpectedEof).take(is_cut_off.into());
            let mut window = Window::new(Box::new(Cursor::new(bytes.clone()).chain(end)), 0);
            let mut read = Vec::new();
            for left in left.into_iter().cycle() {
                if !window.extend("a value").unwrap() {
                    break;
                }
                window.read_ahead(None).unwrap();
                read.extend_from_slice(window.take(window.unread().len().saturating_sub(left)));
                assert_eq!(window.offset(), read.len() as u64);
            }
            assert!([&read, window.unread()].concat() == bytes);
            assert_eq!((window.ended, window.damage.is_some()), (true, is_cut_off));
        }
    }
}
