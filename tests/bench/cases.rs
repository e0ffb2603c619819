//! What is measured, and against what.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::inputs::{Inputs, Source};
use crate::measure::{Cost, best_of};
use crate::targets::{MB, Row, faster, memory, size, within};
use crate::{perfxpert, synthetic};

type Case = (&'static str, fn(&Inputs) -> Vec<Row>);

pub const CASES: [Case; 19] = [
    ("bmm", |inputs| against_sql(inputs, &inputs.scaled(Source::Bmm, 10))),
    ("llama", |inputs| against_sql(inputs, &inputs.scaled(Source::Llama, 10))),
    ("rpd", rpd),
    ("pytorch", pytorch),
    ("tracelens", tracelens),
    ("ranks", ranks),
    ("json", json),
    ("csv", csv),
    ("follow-ups", follow_ups),
    ("page", page),
    ("digest", digest),
    ("merge", merge),
    ("start-up", start_up),
    ("repeats", repeats),
    ("growth", growth),
    ("bmm-10x", |inputs| ten_million(|tenths| inputs.scaled(Source::Bmm, tenths))),
    ("llama-10x", |inputs| ten_million(|tenths| inputs.scaled(Source::Llama, tenths))),
    ("rpd-10x", |inputs| ten_million(|tenths| inputs.rpd(tenths))),
    ("shuffled-10x", |inputs| ten_million(|tenths| inputs.shuffled(tenths))),
];

/// Each command's name, and its arguments before the capture. They run in the inputs' folder.
const FOLLOW_UPS: [(&str, &[&str]); 5] = [
    ("--what-if", &["--what-if", "kernel:.=2"]),
    ("query", &["query", "SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY name"]),
    ("Parquet", &["export", "-o", "export.parquet"]),
    ("Perfetto", &["export", "-o", "export.pftrace"]),
    ("SQLite", &["export", "-o", "export.db"]),
];
const BERT_COPIES: u64 = 420;

fn report(path: &Path) -> Cost {
    best_of(5, perfxpert().args(["--format", "json"]).arg(path))
}

fn follow_up(inputs: &Inputs, arguments: &[&str], path: &Path) -> Cost {
    best_of(3, perfxpert().current_dir(&inputs.folder).args(arguments).arg(path))
}

fn against_sql(inputs: &Inputs, database: &Path) -> Vec<Row> {
    let ours = report(database);
    let baseline = best_of(1, inputs.script("sql_baseline.py").arg(database));
    vec![faster(ours, "SQL baseline", baseline, 30.0), memory(ours, 200)]
}

/// Both have a million dispatches and two million calls.
fn rpd(inputs: &Inputs) -> Vec<Row> {
    let (ours, rocpd) = (report(&inputs.rpd(10)), report(&inputs.scaled(Source::Bmm, 10)));
    vec![within(ours, "rocpd's bmm", rocpd, 1.2), memory(ours, 200)]
}

fn json_load(runs: usize, opener: &str, path: &Path) -> Cost {
    let load = format!("import gzip, json, sys; json.load({opener}(sys.argv[1]))");
    best_of(runs, Command::new("python3").args(["-c", &load]).arg(path))
}

fn pytorch(inputs: &Inputs) -> Vec<Row> {
    let plain = inputs.pytorch(BERT_COPIES);
    let gzipped = inputs.gzipped(&plain);
    let rows = |(path, opener, least): (PathBuf, _, _)| {
        let ours = report(&path);
        let name = format!("json.load({opener}())");
        [faster(ours, &name, json_load(1, opener, &path), least), memory(ours, 150)]
    };
    [(plain, "open", 15.0), (gzipped, "gzip.open", 10.0)].into_iter().flat_map(rows).collect()
}

fn tracelens(inputs: &Inputs) -> Vec<Row> {
    const PROGRAM: &str = "TraceLens_generate_perf_report_pytorch";
    let mut theirs = Command::new(PROGRAM);
    if Command::new(PROGRAM).arg("--help").output().is_err() {
        println!("{:<13} not measured: {PROGRAM} is not installed", "tracelens");
        return Vec::new();
    }
    let path = inputs.pytorch(BERT_COPIES / 10);
    theirs.arg("--profile_json_path").arg(&path);
    theirs.arg("--output_csvs_dir").arg(inputs.folder.join("tracelens"));
    vec![faster(report(&path), "TraceLens", best_of(1, &mut theirs), 30.0)]
}

fn ranks(inputs: &Inputs) -> Vec<Row> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let ours = report(&inputs.pytorch_ranks(8 * cores, BERT_COPIES / 20));
    let (busy, least) = (ours.cpu / ours.wall, 0.8 * cores as f64);
    let figure = format!("{ours} for {} PyTorch ranks: {busy:.1} cores busy", 8 * cores);
    vec![Row { figure, target: format!("{least:.1} or more"), is_met: busy >= least }]
}

fn follow_ups(inputs: &Inputs) -> Vec<Row> {
    let mut rows = Vec::new();
    for source in [Source::Bmm, Source::Llama] {
        let path = inputs.scaled(source, 10);
        let first = report(&path);
        for (name, arguments) in FOLLOW_UPS {
            let cost = follow_up(inputs, arguments, &path);
            let both = [within(cost, "the report", first, 3.0), memory(cost, 400)];
            rows.extend(both.map(|row| row.of(&format!("{name} of {source}"))));
        }
    }
    rows
}

fn repeats(inputs: &Inputs) -> Vec<Row> {
    let row = |subject, path: PathBuf| {
        let cost = best_of(1, perfxpert().arg(path));
        memory(cost, 300).of(&format!("{subject}, {cost}"))
    };
    vec![
        row("2,048 ranks of 500 long names", synthetic::ranks_with_long_names(inputs)),
        row("500,000 launch shapes", synthetic::launch_shapes(inputs)),
    ]
}

/// From a tenth of a million dispatches to a million.
fn growth(inputs: &Inputs) -> Vec<Row> {
    let row = |subject: &str, cost: &dyn Fn(u64) -> Cost| {
        within(cost(10), "a tenth of it", cost(1), 12.0).of(subject)
    };
    let mut rows = vec![
        row("rocpd", &|tenths| report(&inputs.scaled(Source::Bmm, tenths))),
        row("rpd", &|tenths| report(&inputs.rpd(tenths))),
        row("PyTorch", &|tenths| report(&inputs.pytorch(tenths * BERT_COPIES / 10))),
    ];
    // JAX's JSON is full at a million events.
    for form in &synthetic::FORMS {
        rows.push(row(form.name, &|tenths| report(&form.capture(inputs, tenths * 99_000))));
    }
    for (name, arguments) in FOLLOW_UPS {
        let cost = |tenths| follow_up(inputs, arguments, &inputs.scaled(Source::Bmm, tenths));
        rows.push(row(name, &cost));
    }
    rows
}

fn ten_million(input: impl Fn(u64) -> PathBuf) -> Vec<Row> {
    let (small, large) = (report(&input(10)), report(&input(100)));
    vec![within(large, "a tenth of it", small, 12.0), memory(large, 1_000)]
}

fn json(inputs: &Inputs) -> Vec<Row> {
    let path = inputs.json();
    let (ours, python) = (report(&path), json_load(5, "open", &path));
    vec![faster(ours, "Python's json.load", python, 4.0), memory(ours, 60)]
}

fn csv(inputs: &Inputs) -> Vec<Row> {
    let path = inputs.csv();
    let mut bare = Command::new(std::env::current_exe().expect("the benchmark's own path"));
    let (ours, bare) = (report(&path), best_of(5, bare.arg("--bare-csv-loop").arg(&path)));
    vec![within(ours, "the csv crate's loop", bare, 2.0), memory(ours, 200)]
}

pub fn bare_csv_loop(path: &str) {
    let mut reader = ::csv::Reader::from_path(path).expect("the CSV input");
    let mut record = ::csv::ByteRecord::new();
    while reader.read_byte_record(&mut record).expect("a sound row") {
        std::hint::black_box(&record);
    }
}

fn page(inputs: &Inputs) -> Vec<Row> {
    let page = |source| {
        let arguments = ["--format", "webview"];
        let output = perfxpert().args(arguments).arg(inputs.scaled(source, 10)).output();
        let page = output.ok().filter(|output| output.status.success()).expect("a page");
        size(&format!("the page of {source}"), page.stdout.len() as u64, 2 * MB)
    };
    [Source::Bmm, Source::Llama].map(page).into()
}

fn digest(inputs: &Inputs) -> Vec<Row> {
    let digest = |source| {
        let file = inputs.folder.join(format!("{source}.digest"));
        let cost = best_of(
            1,
            perfxpert().arg("digest").arg(inputs.scaled(source, 10)).arg("-o").arg(&file),
        );
        size(
            &format!("{cost}; the digest of {source}"),
            file.metadata().expect("a digest").len(),
            MB,
        )
    };
    [Source::Bmm, Source::Llama].map(digest).into()
}

fn merge(inputs: &Inputs) -> Vec<Row> {
    let (merged, read) =
        (report(&inputs.rank_digests(1_024)), report(&inputs.scaled(Source::Llama, 10)));
    vec![faster(merged, "1,024 digests beside llama's", read, 1.0)]
}

fn start_up(inputs: &Inputs) -> Vec<Row> {
    let (plugins, bare) = (inputs.plugins(10), best_of(30, perfxpert().arg("--version")));
    let added = |format| {
        let mut command = perfxpert();
        command.arg("--plugin-dir").arg(&plugins).args(["--format", format]);
        let ms = 1e3 * (best_of(30, command.arg(inputs.original(Source::Bmm))).wall - bare.wall);
        let figure =
            format!("a small {format} report with ten more plugins: {ms:.0} ms over --version");
        Row { figure, target: "under 50 ms".into(), is_met: ms < 50.0 }
    };
    ["text", "webview"].map(added).into()
}
