//! Digests among the inputs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use perfxpert_engine::digest::{self, Digest, Shard, Unread, duplicates};
use perfxpert_plugin_api::event::Anomaly;
use perfxpert_plugin_api::new;
use perfxpert_plugin_api::report::Verdict;
use rayon::prelude::*;

use crate::launcher::without_rank;

const BACKUP_EXTENSION: &str = "bak";

/// Loads the `stored` digests into `digest`, which so far holds the captures.
pub fn add(stored: &[PathBuf], digest: &mut Digest) {
    let captured = digest.shards.len();
    let loaded: Vec<_> = stored.par_iter().map(|path| digest::file::load(path)).collect();
    let shares = loaded.iter().flatten().flat_map(|it| it.shares.iter().copied());
    let whole_jobs = duplicates::smallest_whole_jobs(shares);
    for (path, loaded) in stored.iter().zip(loaded) {
        match loaded {
            Ok(other) if duplicates::is_superseded(&other, &whole_jobs) => {
                digest.notes.push(format!(
                    "{} is left out: another number of ranks digested all of the same captures.",
                    path.display()
                ))
            }
            Ok(mut other) => {
                other.shards.retain_mut(|shard| !is_repeat(shard, &digest.shards));
                mark_earlier_run(path, &other.shards, &mut digest.shards[..captured]);
                digest.merge(other);
            }
            Err(error) => digest.unread.push(Unread::refused(path, format!("{error:#}"))),
        }
    }
}

/// Whether an earlier input gave the same shard, as when a merged digest lies beside its parts.
fn is_repeat(shard: &mut Shard, earlier: &[Shard]) -> bool {
    let (fingerprint, pid) = (shard.fingerprint, shard.process.pid);
    let mut alike =
        earlier.iter().filter(|it| it.fingerprint == fingerprint && it.process.pid == pid);
    let is_repeat = alike.any(|other| {
        shard.is_stored = other.is_stored;
        shard == other
    });
    shard.is_stored = true;
    is_repeat
}

/// Marks a capture that took the place of the one that the digest at `path` was made from.
fn mark_earlier_run(path: &Path, stored: &[Shard], captured: &mut [Shard]) {
    let replaces = |new: &Shard, old: &Shard| {
        let (new_source, old_source) = (Path::new(&new.source), Path::new(&old.source));
        let has_its_rank = new.process.rank.is_some() && new.process.rank == old.process.rank;
        new.timing == old.timing
            && (has_its_rank
                || (new.process.host == old.process.host
                    && (new_source.ends_with(old_source) || old_source.ends_with(new_source))))
    };
    let is_captured = |old: &&Shard| captured.iter().any(|new| new.fingerprint == old.fingerprint);
    let mut other_runs = stored.iter().filter(|old| !is_captured(old));
    let Some(position) =
        other_runs.find_map(|old| captured.iter().position(|new| replaces(new, old)))
    else {
        return;
    };
    let shard = &mut captured[position];
    let message = format!(
        "These are two separate runs: {}, and the earlier one in the digest {}. Totals add them up.",
        shard.source,
        path.display()
    );
    let remedy = Some("Report one at a time, or compare the two with `perfxpert diff`.".into());
    shard.anomalies.push(new!(Anomaly {
        id: "earlier_run".into(),
        verdict: Verdict::Suspect,
        count: 1,
        message,
        remedy
    }));
}

/// If the file at `path` is a digest of a run that `new` lacks, it may be all that is left of that
/// run. It is then copied to `NAME.bak`, or `NAME.bak2` and so on, and that path is given.
pub fn back_up(path: &Path, new: &Digest) -> Result<Option<PathBuf>> {
    if !path.is_file() || !digest::file::is_digest(path) {
        return Ok(None);
    }
    let is_kept = |old: &Shard| {
        let mut alike = new.shards.iter().filter(|it| it.fingerprint == old.fingerprint);
        // Without dispatches to know a run by, its counters and totals must do.
        alike.any(|it| {
            old.fingerprint.is_some() || (it.kernels == old.kernels && it.counters == old.counters)
        })
    };
    if digest::file::load(path).is_ok_and(|old| old.shards.iter().all(is_kept)) {
        return Ok(None);
    }
    let numbers = [String::new()].into_iter().chain((2_u64..).map(|number| number.to_string()));
    let mut names =
        numbers.map(|number| path.with_added_extension(format!("{BACKUP_EXTENSION}{number}")));
    let backup = names.find(|name| name.symlink_metadata().is_err()).context("no name is free")?;
    let copied = std::fs::copy(path, &backup);
    copied.with_context(|| format!("cannot keep the earlier digest as {}", backup.display()))?;
    Ok(Some(backup))
}

pub fn is_backup(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    extension.trim_end_matches(|c: char| c.is_ascii_digit()) == BACKUP_EXTENSION
        && digest::file::is_digest(path)
}

/// Whether a digest found in a folder is `output`, or a rank's `output`, from an earlier time.
pub fn is_earlier_output(found: &Path, output: &Path) -> bool {
    let folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
    without_rank(found) == without_rank(output) && folder(found) == folder(output)
}
