//! A copy of the record, made while the server may be running.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use super::{BUSY_TIMEOUT, FILE};

/// The copy is of one moment, and only this user can read it. It appears whole or not at all, and replaces no file.
pub fn back_up(folder: &Path, to: &Path) -> Result<()> {
    let record = folder.join(FILE);
    ensure!(
        record.exists(),
        "{} has no {FILE}. A folder of format 1 gets one at the server's next start",
        folder.display()
    );
    ensure!(!to.exists(), "{} exists already", to.display());
    let connection = Connection::open_with_flags(&record, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;

    let to = std::path::absolute(to)?;
    let write = || {
        let copy = NamedTempFile::new_in(to.parent().unwrap_or(&to))?;
        connection.execute(
            "VACUUM INTO ?",
            [copy.path().to_str().context("its name is not UTF-8")?],
        )?;
        copy.as_file().sync_all()?;
        copy.persist_noclobber(&to)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", to.display()))
}
