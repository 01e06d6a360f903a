//! Linking a Rust program, with objects in place of its modules.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use heapsplit_runtime::{LINK_ARGUMENTS, Language, SHARED_SYMBOLS};

use super::Build;
use super::tools::output_of;
use crate::Error;
use crate::arguments::quote;
use crate::cc::link_options::{exporting, is_symbolic, list_of};
use crate::error::at;
use crate::thin::ThinLink;

const LONGEST_COMMAND: usize = 100_000;
const VERSION_SCRIPT: &str = "-Wl,--version-script=";

impl Build {
    /// Links with an object for each module, and then that of the runtime. `output` is replaced
    /// only on success.
    pub fn link(
        &self,
        thin: &ThinLink,
        (objects, runtime): (&[Vec<u8>], Language),
        output: &Path,
        may_strip: bool,
    ) -> Result<(), Error> {
        let mut arguments = thin.arguments_with(&thin.save_objects(objects)?);
        arguments.retain(|it| may_strip || !it.as_encoded_bytes().starts_with(b"-Wl,--strip-"));
        arguments.extend(LINK_ARGUMENTS.iter().map(OsString::from));
        // A library's blocks reach the runtime only through `malloc`.
        if runtime != Language::Rust {
            arguments.extend(exporting(SHARED_SYMBOLS).map(|it| format!("-Wl,{it}").into()));
            let mut scripts = (arguments.iter_mut())
                .filter_map(|it| Some((it.to_str()?.strip_prefix(VERSION_SCRIPT)?.to_owned(), it)));
            if let Some((path, argument)) = scripts.next() {
                let script = fs::read_to_string(&path).map_err(at(path.as_ref()))?;
                let widened = thin.save("exports", also_exporting(&script).as_bytes())?;
                *argument = [VERSION_SCRIPT.into(), widened].into_iter().collect();
            }
        }
        let words = arguments.iter().filter_map(|it| it.to_str());
        if runtime == Language::Library && is_symbolic(words.flat_map(|it| it.split(','))) {
            let list = thin.save("list", list_of(SHARED_SYMBOLS).as_bytes())?;
            arguments.extend([
                "-Wl,-Bno-symbolic,--dynamic-list".into(),
                "-Xlinker".into(),
                list,
            ]);
        }
        let linked = self.capture.folder().join("linked");
        arguments.extend(["-o".into(), linked.clone().into()]);
        // As with rustc, a script that stands in for the linker sees the arguments unless they are many.
        let quoted = quote(&arguments);
        if quoted.len() > LONGEST_COMMAND {
            arguments = vec![
                ["@".into(), thin.save("link", &quoted)?]
                    .into_iter()
                    .collect(),
            ];
        }
        output_of(self.capture.linker()().args(arguments))?;
        fs::rename(&linked, output).map_err(at(output))
    }
}

/// rustc's script for a library hides all but its exports, and GNU ld would accept no second one.
fn also_exporting(script: &str) -> String {
    let ours = format!("global: {};", SHARED_SYMBOLS.join("; "));
    match script.contains("global:") {
        true => script.replacen("global:", &ours, 1),
        false => script.replacen("local:", &format!("{ours} local:"), 1),
    }
}
