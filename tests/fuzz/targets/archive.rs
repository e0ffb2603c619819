#![no_main]

// The host has no library to link, and these need nothing else of it.
#[path = "../../../host/src/inputs/unpack/archive.rs"]
#[allow(dead_code, reason = "the host uses the rest")]
mod archive;
#[path = "../../../host/src/paths.rs"]
mod paths;

use std::fs;
use std::path::Path;

use archive::{Allowance, Kind, LeftOut};

const BYTES: u64 = 1 << 16;
const ENTRIES: u64 = 64;
const TAR_BLOCK: usize = 512;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let root = tempfile::tempdir().expect("a temporary folder");
    let (file, folder) = (root.path().join("archive"), root.path().join("out"));
    fs::write(&file, with_tar_checksums(input)).expect("a writable folder");
    let Some(kind) = Kind::of(&file) else { return };
    archive::starts_with_member(&file, kind, |_| false);
    fs::create_dir(&folder).expect("a writable folder");
    let mut allowance = Allowance { bytes: BYTES, entries: ENTRIES };
    let _ = archive::extract(&file, kind, &folder, &mut allowance, &mut LeftOut::default());
    assert_eq!(root.path().read_dir().expect("a folder").count(), 2, "a member got out");
    // One byte more shows that the limit is passed.
    assert!(bytes_in(&folder) <= BYTES + 1);
});

/// A fuzzer cannot guess them.
fn with_tar_checksums(input: &[u8]) -> Vec<u8> {
    let mut bytes = input.to_vec();
    for block in bytes.chunks_exact_mut(TAR_BLOCK).filter(|it| it[257..].starts_with(b"ustar")) {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
    bytes
}

fn bytes_in(path: &Path) -> u64 {
    let metadata = path.symlink_metadata().expect("an unpacked file");
    if metadata.is_file() {
        return metadata.len();
    }
    assert!(metadata.is_dir(), "a link or a device was made");
    path.read_dir().expect("a folder").map(|it| bytes_in(&it.expect("an entry").path())).sum()
}
