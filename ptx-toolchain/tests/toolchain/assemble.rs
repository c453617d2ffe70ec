use std::fs;
use std::num::NonZero;
use std::sync::{Arc, Mutex};

use ptx_parser::Severity;
use ptx_toolchain::{Assembled, Assembler, Job, JobError, Message, Ptxas, ToolError};

use crate::fake::{ASSEMBLE, Machine, files_under};

fn setup(assemble: &str) -> (Machine, Arc<Ptxas>, Assembler) {
    let machine = Machine::new();
    let toolchain = machine.toolchain().ptxas_path(machine.ptxas("ptxas", "13.5.37", assemble));
    let ptxas = toolchain.find_ptxas(|_| true).unwrap().unwrap();
    let assembler =
        Assembler::new(&machine.runner().jobs(NonZero::<usize>::MIN)).cache(machine.cache());
    machine.calls();
    (machine, ptxas, assembler)
}

fn job<'a>(ptxas: &'a Ptxas, ptx: &'a str) -> Job<'a> {
    Job::new(ptxas, ptx, "sm_90".parse().unwrap())
}

fn one(assembler: &Assembler, job: Job<'_>) -> Result<Assembled, JobError> {
    assembler.assemble(&[job]).map(|mut results| results.remove(0))
}

#[test]
fn largest_runs_first_and_results_keep_their_order() {
    let (machine, ptxas, assembler) = setup(ASSEMBLE);
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let assembler =
        assembler.on_progress(move |at| record.lock().unwrap().push((at.done, at.done_bytes)));
    let texts = ["a", "ccc", "bb"];
    let results = assembler.assemble(&texts.map(|text| job(&ptxas, text))).unwrap();
    for (result, text) in results.iter().zip(texts) {
        let expected = format!("{text} -arch=sm_90 module.ptx -o module.cubin\n");
        assert_eq!(&result.cubin[64..], expected.as_bytes());
    }
    assert_eq!(*seen.lock().unwrap(), [(0, 0), (1, 3), (2, 5), (3, 6)]);
    assert_eq!(fs::read_dir(machine.path("scratch")).unwrap().count(), 0);
}

#[test]
fn the_key_is_the_text_the_target_the_options_and_the_ptxas() {
    let (machine, ptxas, assembler) = setup(&format!("echo 'ptxas warning : spills'; {ASSEMBLE}"));
    let other = machine.toolchain().ptxas_path(machine.ptxas("other", "13.5.37", ASSEMBLE));
    let other = other.find_ptxas(|_| true).unwrap().unwrap();
    let options = ["-O2".to_owned()];
    let jobs = [
        job(&ptxas, "a"),
        job(&ptxas, "b"),
        Job::new(&ptxas, "a", "sm_90a".parse().unwrap()),
        job(&ptxas, "a").options(&options),
        job(&other, "a"),
    ];
    for job in jobs {
        let (cold, warm) = (one(&assembler, job).unwrap(), one(&assembler, job).unwrap());
        assert!(!cold.cached && warm.cached, "{job:?}");
        assert_eq!((cold.cubin, cold.messages), (warm.cubin, warm.messages));
    }
    assert_eq!(one(&assembler, jobs[0]).unwrap().messages[0].text, "spills");
}

#[test]
fn the_work_of_a_replacement_is_not_kept_as_the_old_program_s() {
    let (machine, ptxas, assembler) = setup(ASSEMBLE);
    machine.ptxas("ptxas", "13.0.8", ASSEMBLE);
    let failure = one(&assembler, job(&ptxas, "a")).unwrap_err();
    assert!(failure.to_string().contains("was replaced"), "{failure}");
    machine.ptxas("ptxas", "13.5.37", ASSEMBLE);
    assert!(!one(&assembler, job(&ptxas, "a")).unwrap().cached);
}

#[test]
fn the_launcher_is_given_the_ptxas_and_its_arguments() {
    let (machine, ptxas, assembler) = setup(ASSEMBLE);
    let launcher = machine.script("launcher", r#"shift; exec "$@""#);
    one(&assembler.launcher([launcher, "--flag".into()]), job(&ptxas, "a")).unwrap();
    let expected =
        format!("--flag {} -arch=sm_90 module.ptx -o module.cubin", ptxas.path().display());
    assert!(machine.calls().contains(&expected));
}

#[test]
fn a_failure_names_its_job_and_stops_the_rest() {
    let (machine, ptxas, assembler) =
        setup("echo 'ptxas module.ptx, line 7; error   : Bad: x' >&2; exit 255");
    let failure = assembler.assemble(&[job(&ptxas, "a"), job(&ptxas, "bb")]).unwrap_err();
    let ToolError::Failed { log, .. } = failure.error else { panic!("{failure}") };
    let message = Message::parse_log(&log).remove(0);
    assert_eq!(
        (message.severity, message.line, &*message.text),
        (Severity::Error, Some(7), "Bad: x")
    );
    assert_eq!((failure.job, machine.calls().len()), (1, 1));
}

#[test]
fn a_missing_or_cut_cubin_is_an_error_and_is_not_cached() {
    // One section header is promised at offset 64, where the file ends.
    let cut = r"{ printf '\177ELF\2\1\1'; head -c 33 /dev/zero; printf '\100'; head -c 17 /dev/zero;
                  printf '\100\0\1\0\0\0'; } > module.cubin";
    for script in [":", ": > module.cubin", cut] {
        let (machine, ptxas, assembler) = setup(script);
        let before = files_under(&machine.path("home"));
        let failure = one(&assembler, job(&ptxas, "a")).unwrap_err();
        assert!(failure.to_string().contains("no whole cubin"), "{failure}");
        assert_eq!(files_under(&machine.path("home")), before);
    }
}

#[test]
fn options_that_redirect_ptxas_are_refused() {
    let (machine, ptxas, assembler) = setup(ASSEMBLE);
    for option in ["-o", "--output-file=x", "-arch=sm_80", "-optf", "/a/second/input.ptx"] {
        let failure = one(&assembler, job(&ptxas, "a").options(&[option.to_owned()])).unwrap_err();
        assert!(matches!(failure.error, ToolError::Setting(_)), "{option}");
    }
    assert_eq!(machine.calls(), [""; 0]);
}

#[test]
fn a_file_of_controls_is_known_by_its_contents() {
    let (machine, ptxas, assembler) = setup(&format!("{ASSEMBLE}; cat controls-* >> module.cubin"));
    for (name, contents, is_cached) in
        [("a", "one", false), ("b", "one", true), ("a", "two", false)]
    {
        fs::write(machine.path(name), contents).unwrap();
        let option = [format!("--apply-controls={}", machine.path(name).display())];
        let made = one(&assembler, job(&ptxas, "a").options(&option)).unwrap();
        assert_eq!(made.cached, is_cached);
        assert!(made.cubin.ends_with(contents.as_bytes()));
    }
}
