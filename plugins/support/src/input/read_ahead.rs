//! Reading and unpacking a stream on another thread, ahead of its parser.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;

const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_AHEAD: usize = 4;
/// The room before each block for what the parser left of the last. Only that is then copied.
const ROOM: usize = 16 << 10;

/// The thread ends with the stream, or soon after this is dropped.
pub(super) struct ReadAhead {
    filled: Receiver<Block>,
    spent: Sender<Vec<u8>>,
}

struct Block {
    bytes: Vec<u8>,
    /// How many bytes were read. Those before an error are there too.
    outcome: io::Result<usize>,
}

impl ReadAhead {
    pub fn start(reader: Box<dyn Read + Send>) -> io::Result<Self> {
        let ((to_parser, filled), (spent, to_fill)) =
            (mpsc::sync_channel(BLOCKS_AHEAD), mpsc::channel());
        thread::Builder::new().spawn(move || fill(reader, &to_parser, &to_fill))?;
        Ok(Self { filled, spent })
    }

    /// Adds at least `wanted` bytes to `buffer[*start..]`, which may move. Fewer mean the end.
    pub fn extend(
        &mut self,
        buffer: &mut Vec<u8>,
        start: &mut usize,
        wanted: usize,
    ) -> io::Result<usize> {
        let mut added = 0;
        while added < wanted {
            let Block { mut bytes, outcome } =
                self.filled.recv().map_err(|_| io::Error::other("its reading stopped"))?;
            let kept = &buffer[*start..];
            if let Some(first) = ROOM.checked_sub(kept.len()) {
                bytes[first..ROOM].copy_from_slice(kept);
                std::mem::swap(buffer, &mut bytes);
                *start = first;
            } else {
                buffer.drain(..std::mem::take(start));
                buffer.extend_from_slice(&bytes[ROOM..]);
            }
            // One that grew around a long value would hold on to its memory.
            if bytes.capacity() < 2 * BLOCK_BYTES {
                let _ = self.spent.send(bytes);
            }
            match outcome? {
                0 => break,
                count => added += count,
            }
        }
        Ok(added)
    }
}

/// The last block is empty, or has an error.
fn fill(mut reader: impl Read, filled: &SyncSender<Block>, to_fill: &Receiver<Vec<u8>>) {
    loop {
        let mut bytes = to_fill.try_recv().unwrap_or_default();
        bytes.resize(ROOM, 0);
        bytes.reserve_exact(BLOCK_BYTES);
        let outcome = reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut bytes);
        let is_last = !matches!(outcome, Ok(1..));
        if filled.send(Block { bytes, outcome }).is_err() || is_last {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor, Read};

    use proptest::strategy::Strategy;

    use crate::input::window::Window;

    struct CutOff;

    impl Read for CutOff {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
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
            let end: Box<dyn Read + Send> = if is_cut_off { Box::new(CutOff) } else { Box::new(io::empty()) };
            let mut window = Window::new(Box::new(Cursor::new(bytes.clone()).chain(end)), 0);
            let mut read = Vec::new();
            for left in left.into_iter().cycle() {
                if !window.extend("a value").unwrap() {
                    break;
                }
                window.read_ahead().unwrap();
                read.extend_from_slice(window.take(window.unread().len().saturating_sub(left)));
                assert_eq!(window.offset(), read.len() as u64);
            }
            assert!([&read, window.unread()].concat() == bytes);
            assert_eq!((window.ended, window.damage.is_some()), (true, is_cut_off));
        }
    }
}
