use perfxpert_plugin_api::event::Direction;
use perfxpert_testkit::{Events, corpus, discover, facts};

use super::*;

const SCHEMA: &str = include_str!("tests.sql");

fn read(changes: &str) -> Result<Events> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("trace.rpd");
    rusqlite::Connection::open(&path)?.execute_batch(&format!("{SCHEMA}{changes}"))?;
    Events::of(&Rpd, &discover(&Rpd, &path)[0])
}

fn grids(events: &Events) -> Vec<Option<u64>> {
    events.dispatches.iter().map(|(_, dispatch)| dispatch.grid_x).collect()
}

#[test]
fn operations_belong_to_the_process_and_call_that_started_them() {
    let events = read("").unwrap();
    let owners: Vec<_> =
        events.dispatches.iter().map(|(_, d)| (d.shard, d.correlation.unwrap())).collect();
    assert_eq!(owners, [(7, 1), (7, 2), (8, 3), (8, 3)]);
    assert_eq!((events.kernel_ns(), grids(&events)), (100, vec![Some(192), Some(512), None, None]));
    let copies: Vec<_> = events.copies.iter().map(|copy| (copy.direction, copy.bytes)).collect();
    assert_eq!(copies, [501, 500].map(|bytes| (Direction::HostToDevice, Some(bytes))));
    assert_eq!(events.calls.len(), 4, "the tracer's own call is left out");
    assert_eq!((events.ranges[0].0.as_str(), events.ranges[0].1.end_ns), ("step", Some(70)));
}

#[test]
fn with_no_calls_operations_belong_to_the_process_with_the_ranges() {
    let events = read("DELETE FROM rocpd_api WHERE id < 6").unwrap();
    let shards: Vec<_> = events.dispatches.iter().map(|(_, it)| it.shard).collect();
    assert_eq!((shards, events.ranges[0].1.shard), (vec![7; 4], 7));
}

#[test]
fn a_grid_is_recorded_only_where_its_unit_is_known() {
    let whole = "UPDATE rocpd_kernelapi SET gridX = 512;";
    assert_eq!(grids(&read(whole).unwrap())[..2], [None, Some(512)]);
    let sdk = format!(
        "{whole} UPDATE rocpd_string SET string = 'MEMORY_COPY_DEVICE_TO_HOST' WHERE id = 5"
    );
    let events = read(&sdk).unwrap();
    assert_eq!(grids(&events)[..2], [Some(512), Some(512)]);
    assert_eq!((events.copies[0].direction, events.copies[0].gpu), (Direction::DeviceToHost, None));
}

#[test]
fn schema_three_is_read_and_a_later_one_is_named() {
    let three = "CREATE TABLE rocpd_ustring (id INTEGER PRIMARY KEY, string);
                 INSERT INTO rocpd_ustring VALUES (13, 'epoch');";
    assert_eq!(read(three).unwrap().ranges[0].0, "epoch");
    let error = read("INSERT INTO rocpd_metadata VALUES (1, 'schema_version', '4')").unwrap_err();
    assert!(error.to_string().contains("version 4"), "{error}");
}

#[test]
fn only_a_name_that_says_so_gives_a_rank() {
    let names = ["trace_3.rpd", "job.RANK-12.rpd.gz", "trace_81684.rpd", "run_2.rpd", "trace.rpd"];
    assert_eq!(names.map(|name| rank(Path::new(name))), [Some(3), Some(12), None, None, None]);
}

#[test]
fn a_real_rank_has_the_rows_that_plain_sql_counts() {
    let Some(path) = corpus("rpd/mixtral-4-of-8-ranks/trace_3.rpd") else { return };
    let events = Events::at(&Rpd, &path);
    assert_eq!(
        (events.dispatches.len(), events.copies.len(), events.calls.len()),
        (5120, 292, 9742)
    );
    assert_eq!(events.kernel_ns(), 285_105_911);
    assert_eq!(facts!(events, Process), [&new!(Process { pid: Some(81684), rank: Some(3) })]);
}

#[test]
fn a_large_file_gives_the_same_events_in_two_parts() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.rpd");
    let padded = format!("{SCHEMA}; CREATE TABLE padding AS SELECT zeroblob({TWO_PARTS_BYTES})");
    rusqlite::Connection::open(&path).unwrap().execute_batch(&padded).unwrap();
    let capture = &discover(&Rpd, &path)[0];
    assert_eq!(capture.parts.len(), 2);
    let events = Events::of(&Rpd, capture).unwrap();
    assert_eq!((events.kernel_ns(), grids(&events)), (100, vec![Some(192), Some(512), None, None]));
    assert_eq!((events.calls.len(), events.copies.len(), events.ranges.len()), (4, 2, 1));
}
