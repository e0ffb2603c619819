//! Every table of the trace in one SQLite database.
//!
//! A kernel's name can be thousands of characters long. So each text is stored once, in `_texts`,
//! and each table is a view that puts the texts back into the stored rows.
//!
//! SQLite writes the schema and the texts. It would take several times as long over the rows as
//! reading the capture does, so their pages are written here: <https://sqlite.org/fileformat2.html>.

mod file;
mod page;

use std::io::Write;

use perfxpert_plugin_api::export::{Column, ColumnType, Table, Trace, Value};
use perfxpert_plugin_api::{Export, Manifest, Result};
use rusqlite::Connection;

use crate::file::{File, Tree};
use crate::page::{PAGE_SIZE, Record};

#[derive(Default)]
pub struct Sqlite;

impl Export for Sqlite {
    fn manifest(&self) -> Manifest {
        Manifest::export("sqlite", env!("CARGO_PKG_VERSION"), "db")
            .described("All tables, as a SQLite database")
    }

    fn export(&self, trace: &Trace, out: &mut dyn Write) -> Result<()> {
        let mut database = Connection::open_in_memory()?;
        database.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_SIZE}; BEGIN;
             CREATE TABLE _texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL);"
        ))?;
        let (mut file, mut text_count) = (File::new()?, 0);
        for table in &trace.tables {
            let tree = file.tree(create(&database, table)?);
            fill(tree, &database, table, &mut text_count)?;
        }
        database.execute_batch("COMMIT")?;
        Ok(file.finish(database.serialize("main")?.to_vec(), out)?)
    }
}

/// Creates an empty table and its view, and gives the number of the table's root page.
fn create(database: &Connection, Table { name, columns, .. }: &Table) -> Result<u32> {
    let stored = |Column { name, holds, .. }: &Column| match holds {
        ColumnType::Real => format!(r#""{name}" REAL"#),
        _ => format!(r#""{name}" INTEGER"#),
    };
    let shown = |Column { name, holds, .. }: &Column| match holds {
        ColumnType::Text => {
            format!(r#"(SELECT text FROM _texts WHERE _texts.id = stored."{name}") AS "{name}""#)
        }
        _ => format!(r#""{name}""#),
    };
    if columns.len() > Record::MOST_COLUMNS {
        return Err(format!("the table `{name}` has too many columns").into());
    }
    let stored = columns.iter().map(stored).collect::<Vec<_>>().join(", ");
    let shown = columns.iter().map(shown).collect::<Vec<_>>().join(", ");
    database.execute_batch(&format!(
        r#"CREATE TABLE "_{name}" ({stored});
           CREATE VIEW "{name}" AS SELECT {shown} FROM "_{name}" AS stored;"#
    ))?;
    let root = "SELECT rootpage FROM sqlite_schema WHERE name = '_' || ?1";
    Ok(database.query_row(root, [name], |row| row.get(0))?)
}

fn fill(
    mut tree: Tree<'_>,
    database: &Connection,
    table: &Table,
    text_count: &mut i64,
) -> Result<()> {
    let mut insert_text = database.prepare("INSERT INTO _texts VALUES (?, ?)")?;
    let (mut rows, first_text) = (table.rows()?, *text_count);
    let mut record = Record::new(table.columns.len());
    while rows.advance()? {
        record.clear();
        for column in 0..table.columns.len() {
            if let Some(value) = rows.integer(column) {
                record.integer(column, value);
                continue;
            }
            match (rows.value(column), rows.text(column)) {
                (Value::Real(value), _) => record.real(column, value),
                (_, Some(text)) => {
                    let id = first_text + text.number as i64;
                    if id == *text_count {
                        insert_text.execute((id, text.text))?;
                        *text_count += 1;
                    }
                    record.integer(column, id);
                }
                _ => record.null(column),
            }
        }
        tree.push(record.bytes())?;
    }
    Ok(tree.finish()?)
}
