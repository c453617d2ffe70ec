//! The phases of a link, in order: load, index, resolve, mark, rename, lay out, optimise.

pub(crate) mod codes;
mod conform;
mod debug;
mod declarations;
mod dynamic_shared;
mod header;
mod initialisers;
mod layout;
mod load;
mod map;
mod mark;
mod modernise;
mod patterns;
mod program;
mod rename;
mod resolve;
mod suggest;
mod sweep;
mod undefined;

use ptx_parser::memory_limits;
use ptx_parser::{Diagnostic, Diagnostics, limits};
use rustc_hash::FxHashMap;

pub(crate) use load::{Judge, Loaded, too_many_range_variables};
pub use map::{MapEntry, SymbolKind};

use crate::graph::Graph;
use crate::input::Contribution;
use crate::optimise::{self, Decision, Inline};
use crate::{Error, Input, Linked, Linker, MachineCode, libdevice};
use mark::Marks;
use program::Program;

pub(crate) fn link(options: &Linker, inputs: &[Input]) -> Result<(Linked, Graph), Error> {
    let mut diagnostics = Vec::new();
    let (modules, mut machine_code) = load_inputs(options, inputs, &mut diagnostics);
    stop_on_error(&mut diagnostics)?;

    let mut program = Program::new();
    modules.iter().for_each(|&(name, loaded)| program.add(name, loaded));
    let math = load_libdevice(options, &program).map_err(Error::Environment)?;
    math.iter().for_each(|loaded| program.add(libdevice::NAME, loaded));
    program.module.header = header::combine(&program.units, options.arch, &mut diagnostics);
    resolve::resolve(&mut program, &mut diagnostics);
    stop_on_error(&mut diagnostics)?;

    let requested = patterns::to_keep(&program, &options.keep, &mut diagnostics);
    let mut marks = mark::mark(&program, requested.as_deref(), false);
    if undefined::missing(&program).all(|id| !marks.keeps(id))
        && machine_code.iter().all(MachineCode::is_device_runtime)
    {
        machine_code.clear();
    }
    let relocatable = options.relocatable || !machine_code.is_empty();
    if relocatable {
        marks = mark::mark(&program, requested.as_deref(), true);
    } else {
        undefined::report(&program, &marks, requested.is_none(), &mut diagnostics);
    }
    conform::conform(&mut program, &mut diagnostics);
    stop_on_error(&mut diagnostics)?;

    let (map, decisions, graph) =
        write(options, &mut program, &marks, relocatable, &mut diagnostics);
    if program.units.len() > 1 || options.arch.is_some() {
        let (module, references) = (&program.module, || graph.references(&program.module));
        diagnostics.extend(memory_limits(
            module,
            &graph.globals,
            references,
            options.arch.as_slice(),
        ));
    }
    stop_on_error(&mut diagnostics)?;
    let module = program.module;
    Ok((Linked { module, warnings: diagnostics, machine_code, map, decisions }, graph))
}

fn stop_on_error(diagnostics: &mut Vec<Diagnostic>) -> Result<(), Diagnostics> {
    if diagnostics.iter().any(Diagnostic::is_error) {
        Err(std::mem::take(diagnostics).into())
    } else {
        Ok(())
    }
}

fn load_inputs<'a>(
    options: &Linker,
    inputs: &'a [Input],
    diagnostics: &mut Vec<Diagnostic>,
) -> (Vec<(&'a str, &'a Loaded)>, Vec<MachineCode>) {
    let (mut modules, mut machine_code, mut bytes) = (Vec::new(), Vec::new(), 0);
    for input in inputs {
        match input.contribution(options.arch, options.judge, diagnostics) {
            Ok(Contribution::MachineCode(code)) => machine_code.push(code),
            Ok(Contribution::Modules(found)) => {
                for (name, loaded) in found {
                    diagnostics.extend(loaded.diagnostics.iter().cloned());
                    bytes += loaded
                        .module
                        .sources
                        .iter()
                        .map(|source| source.text().len())
                        .sum::<usize>();
                    modules.push((name, loaded));
                }
            }
            Err(errors) => diagnostics.extend(errors),
        }
        if bytes > limits::SOURCE_BYTES {
            let message = format!(
                "the inputs hold more than the limit of {} bytes of PTX",
                limits::SOURCE_BYTES
            );
            diagnostics
                .push(Diagnostic::error(&codes::LINK_TOO_LARGE, message).in_file(input.name()));
            break;
        }
    }
    if modules.is_empty() && diagnostics.is_empty() {
        let mut error = Diagnostic::error(&codes::NO_INPUTS, "no input holds PTX");
        error.file = inputs.first().map(|input| input.name().to_owned());
        diagnostics.push(error);
    }
    (modules, machine_code)
}

fn load_libdevice(options: &Linker, program: &Program<'_>) -> Result<Option<Loaded>, Diagnostics> {
    let Some(files) = &options.libdevice else { return Ok(None) };
    let is_wanted = |&id: &_| {
        let sites = &program[id].sites;
        sites.iter().any(|&site| program.is_used(site))
            && !sites.iter().any(|&site| program.defines(site))
    };
    let names = program.ids().filter(is_wanted).map(|id| program.written_name(id));
    let wanted: Vec<_> = names.filter(|name| name.starts_with(libdevice::PREFIX)).collect();
    if wanted.is_empty() {
        return Ok(None);
    }
    Ok(Some(Loaded::new(libdevice::module(files, &wanted)?, Vec::new())))
}

/// Fills the output module.
fn write(
    options: &Linker,
    program: &mut Program<'_>,
    marks: &Marks,
    relocatable: bool,
    warnings: &mut Vec<Diagnostic>,
) -> (Vec<MapEntry>, Vec<Decision>, Graph) {
    let is_alone = program.units.len() == 1;
    // A lone module that is linked again passes through as it is.
    if !(is_alone && relocatable) {
        dynamic_shared::align_alike(program, marks);
    }
    if is_alone && options.inline != Some(Inline::All) {
        let map = map::entries(program, marks);
        layout::keep_order(program, marks);
        return (map, Vec::new(), Graph::new(&program.module));
    }
    // In a lone module too, a symbol that moves ahead of a function could take the place of its label.
    rename::rename(program, marks, relocatable, warnings);
    if !is_alone {
        modernise::modernise(program);
    }
    let mut map = map::entries(program, marks);
    let no_inline = patterns::not_to_inline(program, &options.no_inline, warnings);
    let roots = sweep::roots(program, marks);
    let debug = debug::merge(program, warnings);
    layout::merge(program, marks, debug);

    let origins: FxHashMap<_, _> =
        program.symbols.iter().map(|symbol| (symbol.name, symbol.chosen.unit)).collect();
    let origin = |name| origins.get(&name).copied().unwrap_or(usize::MAX);
    let copies = program.symbols.iter().flat_map(|symbol| {
        let defining = symbol.sites.iter().filter(|&&site| program.defines(site));
        defining.map(|site| (site.unit, symbol.name))
    });
    let copies = copies.collect();
    let request = optimise::Request {
        inline: options.inline,
        no_inline: &no_inline,
        aggressive: options.aggressive,
        contracts: true,
        relocatable,
        origin: &origin,
        copies: &copies,
        roots: &roots,
    };
    let decisions = optimise::optimise(&mut program.module, &request);
    let mut graph = Graph::new(&program.module);
    if !decisions.is_empty() {
        let gone = sweep::unused_functions(&mut program.module, &mut graph, &roots);
        map::note_inlined(&mut map, program, |name| gone.contains(&name));
    }
    (map, decisions, graph)
}
