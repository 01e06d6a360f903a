//! C++ programs whose contexts cross modules. Each is recorded, split, linked and run.

use fastrand::Rng;

use crate::differential::TRACING_NEW;
use crate::differential::profile::{COLD, NOT_COLD, RandomProfile, hints};
use crate::tools::{Folder, assert_has};

const CLANG: &str = "clang++ -w -fPIC -gmlt -fdebug-info-for-profiling";
const LINK: &str = "new.o -fuse-ld=lld -no-pie -o program";
const PRELUDE: &str = "\
#define APART __attribute__((noinline))
extern \"C\" int puts(const char*);
inline char* volatile kept;
";

struct Program {
    folder: Folder,
    /// Of the modules, in the order of the link.
    names: Vec<&'static str>,
    /// What the ordinary build prints.
    printed: String,
}

impl Program {
    /// `types` has a letter for each allocation of a run: `c` for cold, or `b` for busy.
    fn record(sources: &[(&'static str, &str)], types: &str) -> Self {
        let mut program = Self {
            folder: Folder::new(),
            names: sources.iter().map(|it| it.0).collect(),
            printed: String::new(),
        };
        let folder = &program.folder;
        for (name, source) in sources {
            folder.write(&format!("{name}.cpp"), format!("{PRELUDE}{source}\n"));
        }
        folder.write("new.o", &*TRACING_NEW);
        let ran = folder.run(&format!(
            "{CLANG} {} {LINK} && ./program",
            program.files("cpp")
        ));
        assert_eq!(ran.err.lines().count(), types.len());
        let pick = |at: usize, _: &mut Rng| match types.as_bytes()[at] {
            b'c' => COLD,
            _ => NOT_COLD,
        };
        let rng = &mut Rng::with_seed(0);
        let profile = RandomProfile::with_types(folder, ("program", &ran.err), 200, rng, pick);
        folder.write("p.yaml", profile.yaml);
        program.printed = ran.out;
        program
    }

    fn files(&self, extension: &str) -> String {
        let files = self.names.iter().map(|it| format!("{it}.{extension} "));
        files.collect()
    }

    /// Runs a command for each module, whose name is `$it`.
    #[track_caller]
    fn for_each(&self, command: &str) -> String {
        let names = self.names.join(" ");
        let ran = (self.folder).run(&format!("set -e; for it in {names}; do {command}; done"));
        assert_eq!(ran.err, "");
        ran.out
    }

    fn compile(&self, flags: &str) {
        (self.folder).run(&format!(
            "{CLANG} {flags} -emit-llvm -c {}",
            self.files("cpp")
        ));
    }

    /// Takes each `NAME.bc` through the steps, and returns the hints of a run as letters.
    #[track_caller]
    fn split(&self, options: &str) -> String {
        self.for_each("heapsplit summarise $it.bc --lower -o $it.summary");
        (self.folder).run(&format!(
            "heapsplit plan {} {options} -o .",
            self.files("summary")
        ));
        self.for_each("heapsplit apply $it.bc $it.slice --lower -o $it.split.bc");
        let ran = (self.folder).run(&format!(
            "{CLANG} {} {LINK} && ./program",
            self.files("split.bc")
        ));
        assert_eq!(ran.out, self.printed);
        let letter = |hint| if hint == COLD { 'c' } else { 'b' };
        hints(&ran.err).map(letter).collect()
    }

    /// The lines of the rewritten modules that start with `word` and name a copy.
    fn copies(&self, word: &str) -> String {
        self.for_each(&format!(
            "llvm-dis $it.split.bc -o - | sed -n '/^{word}.*[.]memprof[.]/p'"
        ))
    }
}

/// Checks that each allocation gets its own type as its hint, with and without optimisation.
#[track_caller]
fn assert_exact(sources: &[(&'static str, &str)], types: &str) -> Program {
    let program = Program::record(sources, types);
    for level in ["-O2", "-O0"] {
        program.compile(level);
        assert_eq!(program.split("--profile p.yaml"), types, "{level}");
    }
    program
}

const MAIN: (&str, &str) = (
    "main",
    "char* make();
     int main() {
       kept = make();
       kept = make();
     }",
);
const MAKE: (&str, &str) = (
    "make",
    "APART static char* grow() { return new char; }
     char* make() { return grow(); }",
);

#[test]
fn only_the_copies_that_other_modules_call_leave_their_own() {
    let program = assert_exact(&[MAIN, MAKE], "cb");
    let symbols = program
        .folder
        .run("llvm-nm --defined-only make.split.bc")
        .out;
    assert_has(&symbols, "T _Z4makev.memprof.1");
    assert_has(&symbols, "t _ZL4growv.memprof.1");
    assert_has(&program.copies("define"), "define hidden");

    program.folder.run("llvm-profdata merge p.yaml -o indexed");
    program.for_each(&format!(
        "{CLANG} -O2 -flto=thin -fmemory-profile-use=indexed -c $it.cpp -o $it.bc"
    ));
    assert_eq!(program.split(""), "cb");
}

#[test]
fn functions_that_thin_lto_imports_and_promotes() {
    let program = Program::record(&[MAIN, MAKE], "cb");
    program.folder.run(&format!(
        "{CLANG} -O2 -flto=thin -c main.cpp make.cpp && {CLANG} -O2 -flto=thin main.o make.o {LINK} -Wl,--save-temps"
    ));
    for (stage, imported) in [
        ("3.import", "define available_externally"),
        ("4.opt", "@_ZL4growv.llvm."),
    ] {
        program.for_each(&format!("cp $it.o.{stage}.bc $it.bc"));
        assert_has(&program.folder.run("llvm-dis main.bc -o -").out, imported);
        assert_eq!(program.split("--profile p.yaml"), "cb", "{stage}");
    }
}

#[test]
fn only_the_first_of_two_inline_bodies_is_copied() {
    let module = |name: &str, calls: &str| {
        format!(
            "APART static char* from_{name}() {{ return new char; }}
             APART inline char* make() {{ puts(\"{name}\"); return from_{name}(); }}
             void second();
             {calls} {{
               kept = make();
               kept = make();"
        )
    };
    let first = module("first", "int main()") + " second(); }";
    let second = module("second", "void second()") + " }";
    let (first, second) = (("first", &first[..]), ("second", &second[..]));
    for order in [[first, second], [second, first]] {
        let program = assert_exact(&order, "cbbc");
        assert_has(&program.printed, &format!("{}\n", order[0].0).repeat(4));
        assert_eq!(program.copies("define").matches("@_Z4makev").count(), 1);
    }
}

#[test]
fn an_alias_leads_to_the_copies_of_its_function() {
    let main = "extern \"C\" char* alias();
        int main() {
          kept = alias();
          kept = alias();
        }";
    for linkage in ["", "static"] {
        let make = format!(
            "{linkage} char* body() asm(\"aliased\");
             {linkage} char* body() {{ return new char; }}
             extern \"C\" char* alias() __attribute__((alias(\"aliased\")));"
        );
        assert_exact(&[("main", main), ("make", &make)], "bc");
    }
}

#[test]
fn a_weak_function_gives_way_but_its_alias_keeps_the_weak_body() {
    let main = "extern \"C\" char* alias();
        void inside();
        int main() {
          kept = alias();
          inside();
        }";
    let weak =
        "extern \"C\" __attribute__((weak)) char* aliased() { puts(\"weak\"); return new char; }
        extern \"C\" char* alias() __attribute__((alias(\"aliased\")));
        void inside() {
          kept = alias();
          kept = aliased();
          kept = aliased();
        }";
    // The profile cannot tell this from the weak one.
    let strong =
        "extern \"C\"                       char* aliased() { puts(\"firm\"); return new char; }";
    let program = Program::record(
        &[("main", main), ("weak", weak), ("strong", strong)],
        "cccb",
    );
    assert_has(&program.printed, "weak\nweak\nfirm\nfirm\n");
    program.compile("-O0");
    assert_eq!(program.split("--profile p.yaml"), "bbcb");
}

#[test]
fn pointers_lead_to_exported_static_and_virtual_functions() {
    let shared = "struct Maker { virtual char* make() = 0; };
        extern char* (*table[2])();
        Maker* maker();";
    let main = "APART static void all() {
          for (auto make : table) kept = make();
          kept = maker()->make();
        }
        int main() {
          all();
          all();
        }";
    let make = "char* exported() { puts(\"exported\"); return new char; }
        static char* local() { puts(\"local\"); return new char; }
        char* (*table[2])() = {exported, local};
        struct Inline : Maker {
          char* make() override { puts(\"virtual\"); return new char; }
        } one;
        Maker* maker() { return &one; }";
    let [main, make] = [main, make].map(|it| format!("{shared}\n{it}"));
    assert_exact(&[("main", &main), ("make", &make)], "cbcbcb");
}

#[test]
fn recursion_runs_through_two_modules() {
    let main = "char* odd(int);
        APART char* even(int depth) {
          if (depth == 0) return new char;
          return kept = odd(depth - 1);
        }
        int main() {
          for (int depth = 0; depth < 3; depth++) kept = even(depth);
          for (int depth = 2; depth < 5; depth++) kept = even(depth);
        }";
    let odd = "char* even(int);
        char* odd(int depth) {
          if (depth == 0) return new char;
          return kept = even(depth - 1);
        }";
    assert_exact(&[("main", main), ("odd", odd)], "cccbbb");
}

#[test]
fn functions_of_one_name_stay_apart() {
    let module = |name: &str, linkage: &str| {
        format!(
            "{linkage} char* make() asm(\"make\");
             APART {linkage} char* make() {{ puts(\"{name}\"); return new char; }}
             char* (*{name})() = make;
             void call_{name}() {{ kept = make(); }}\n"
        )
    };
    // `main` has a `make` of its own, so it cannot name the exported one.
    let main = module("own", "static")
        + "extern char *(*local)(), *(*exported)();
           void call_local(), call_exported();
           int main() {
             call_own();
             call_local();
             call_exported();
             kept = local();
             kept = local();
             kept = exported();
             kept = exported();
           }";
    let (local, exported) = (module("local", "static"), module("exported", ""));
    assert_exact(
        &[("main", &main), ("local", &local), ("exported", &exported)],
        "cbccbcb",
    );
}

#[test]
fn the_programs_own_operator_new_is_not_swapped_for_a_librarys() {
    let program = Program::record(&[MAIN, MAKE], "cb");
    let folder = &program.folder;
    let plain = "void* operator new(unsigned long) { return 0; }\n";
    let hinted = "enum class __hot_cold_t : unsigned char {};
        void* operator new(unsigned long, __hot_cold_t) { return 0; }";
    program.compile("");
    program.for_each("heapsplit summarise $it.bc --lower -o $it.summary");
    for (own, is_lowered) in [
        (plain.to_owned(), false),
        (format!("{plain}{hinted}"), true),
    ] {
        folder.write("own.cpp", own);
        folder.run(
            "clang++ -w -emit-llvm -c own.cpp && heapsplit summarise own.bc --lower -o own.summary",
        );
        let gate =
            folder.attempt("heapsplit plan *.summary --profile p.yaml --min-hinted 100% -o .");
        assert_eq!(gate.code == Some(0), is_lowered, "{}", gate.err);
        let text =
            folder.run("heapsplit apply make.bc make.slice --lower -o make.ll && cat make.ll");
        assert_eq!(text.out.contains("hot_cold_t"), is_lowered);
    }
}
