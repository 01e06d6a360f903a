//! `heapsplit doctor`

use anyhow::{Result, ensure};
use heapsplit_build::prerequisites::Prerequisites;

use crate::files;

pub(crate) fn run() -> Result<()> {
    let found = Prerequisites::check();
    let flows = [
        ("Recording and running", &found.running),
        ("Rust: cargo heapsplit", &found.rust),
        ("C and C++: heapsplit cc", &found.c_and_cxx),
        ("Optional", &found.optional),
    ];
    files::print(|out| {
        for (title, checks) in flows {
            writeln!(out, "{title}")?;
            for (name, finding) in checks {
                match finding {
                    Ok(found) => writeln!(out, "  ok       {name}: {found}")?,
                    Err(problem) => writeln!(out, "  missing  {name}: {problem}")?,
                }
            }
        }
        Ok(())
    })?;
    ensure!(found.can_build(), "not ready to build in any language");
    Ok(())
}
