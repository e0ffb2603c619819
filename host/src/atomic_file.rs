//! Writing a file in one step, so that a failure leaves what was there.

use std::fs::{File, Permissions};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Advice, AtFlags, CWD, fadvise, linkat};

const WRITE_BEHIND_BYTES: u64 = 4 << 20;

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Replaces the file with what `fill` writes, unless that fails.
pub fn replace<E: From<io::Error>>(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        // A device or a pipe is written to, never replaced.
        return fill(&mut File::create(path)?);
    }
    // Replace what a link points to, not the link.
    let path = path.canonicalize().unwrap_or(path.to_owned());
    let folder = folder_of(&path);
    let mut names = tempfile::Builder::new();
    names.prefix(".perfxpert-").permissions(Permissions::from_mode(0o666));
    // The temporary name would only obscure an error.
    let named_file = || names.tempfile_in(folder).map_err(|error| io::Error::from(error.kind()));
    let keep_permissions =
        |file: &File| existing.iter().try_for_each(|old| file.set_permissions(old.permissions()));
    // A file with no name yet leaves nothing behind if the process is killed while writing it.
    let unnamed = File::options().read(true).write(true).custom_flags(libc::O_TMPFILE).open(folder);
    let named = match unnamed {
        Ok(mut unnamed) => {
            keep_permissions(&unnamed)?;
            fill(&mut WriteBehind { file: &unnamed, saved: 0, written: 0 })?;
            unnamed.sync_all()?;
            let source = format!("/proc/self/fd/{}", unnamed.as_raw_fd());
            let link = |name: &Path| Ok(linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
            if let Ok(linked) = names.make_in(folder, link) {
                return Ok(linked.persist(path).map_err(io::Error::from)?);
            }
            let mut named = named_file()?;
            keep_permissions(named.as_file())?;
            unnamed.rewind()?;
            io::copy(&mut unnamed, named.as_file_mut())?;
            named
        }
        // Some network file systems have no such files.
        Err(_) => {
            let mut named = named_file()?;
            keep_permissions(named.as_file())?;
            fill(named.as_file_mut())?;
            named
        }
    };
    named.as_file().sync_all()?;
    named.persist(path).map_err(io::Error::from)?;
    Ok(())
}

/// Has the disk take a large file as it grows, so that little is left to wait for at the end.
struct WriteBehind<'a> {
    file: &'a File,
    saved: u64,
    written: u64,
}

impl Write for WriteBehind<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.written += count as u64;
        if self.written - self.saved >= WRITE_BEHIND_BYTES {
            // On this advice Linux starts to write the new pages out, and frees the old ones for reuse.
            let _ = fadvise(self.file, 0, None, Advice::DontNeed);
            self.saved = self.written;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
