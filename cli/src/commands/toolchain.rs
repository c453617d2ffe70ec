//! `ptx toolchain`.

use std::path::Path;

use ptx_link::Error;
use ptx_parser::Target;
use ptx_parser::target::Suffix;
use ptx_toolchain::{Cache, Env, Package, Ptxas, Runner, Tool, ToolError, Toolchain};
use serde_json::{Value, json};

use crate::failure::Outcome;
use crate::interrupt;
use crate::report::Reporter;

/// Show or fetch ptxas and NVIDIA's other tools
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the tools that builds would use, best first, and the packages that can be installed
    List,
    /// Download NVIDIA's own wheels with pip or uv into your cache, under NVIDIA's licence
    Install {
        /// `ptxas` (13.5), `12.9` (ptxas for sm_50 to sm_72 and older drivers), `nvvm` (for
        /// --libdevice) or `nvcc` (for .cu inputs)
        #[arg(value_name = "PACKAGE", default_value = "ptxas")]
        packages: Vec<Package>,
    },
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    let env = Env::process();
    let runner = Runner::new(&env).cancel_with(interrupt::tools());
    let toolchain = Toolchain::new(&env, &runner).cache(Cache::from_env(&env)?);
    match &args.action {
        Action::List => list(&toolchain, reporter),
        Action::Install { packages } => {
            packages.iter().try_for_each(|&it| install(&toolchain, it, reporter))
        }
    }
}

pub(super) fn licence_notice(package: Package) -> String {
    format!("Downloading {}.\nLicence: {}", package.wheels().join(", "), Package::LICENCE)
}

fn install(toolchain: &Toolchain, package: Package, reporter: &mut Reporter) -> Outcome {
    let is_new = toolchain.installed(package).is_none();
    if is_new {
        reporter.notice(&licence_notice(package));
    }
    let folder = toolchain.install(package)?;
    if reporter.is_json() {
        reporter.json(&package_record(package, Some(&folder)));
    } else if is_new {
        reporter.text(&format!("Installed {package} in {}", folder.display()));
    } else {
        reporter.text(&format!(
            "{package} is already in {}\nLicence: {}",
            folder.display(),
            Package::LICENCE
        ));
    }
    Ok(())
}

fn list(toolchain: &Toolchain, reporter: &mut Reporter) -> Outcome {
    match toolchain.all_ptxas() {
        Ok(all) => all.iter().for_each(|ptxas| show_ptxas(ptxas, reporter)),
        // Having none is an answer, and the places tried are part of it.
        Err(error @ ToolError::NotFound { .. }) => {
            for mut diagnostic in Error::from(error).diagnostics().iter().cloned() {
                diagnostic.severity = ptx_parser::Severity::Note;
                reporter.diagnostic(&diagnostic);
            }
        }
        Err(error) => return Err(error.into()),
    }
    for tool in [Tool::Nvlink, Tool::Nvcc, Tool::Libnvvm] {
        match toolchain.find(tool) {
            Ok(path) if reporter.is_json() => {
                reporter.json(&json!({ "type": "tool", "tool": tool.to_string(), "path": path.to_string_lossy() }));
            }
            Ok(path) => reporter.text(&format!("{:14} {}", tool.to_string(), path.display())),
            Err(ToolError::NotFound { .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    if !reporter.is_json() {
        reporter.text("\nPackages for `ptx toolchain install`:");
    }
    for &package in Package::ALL {
        let folder = toolchain.installed(package);
        if reporter.is_json() {
            reporter.json(&package_record(package, folder.as_deref()));
        } else {
            let state = if folder.is_some() { " (installed)" } else { "" };
            reporter.text(&format!("  {:14} {}{state}", package.name(), package.purpose()));
        }
    }
    Ok(())
}

fn show_ptxas(ptxas: &Ptxas, reporter: &mut Reporter) {
    let newest_ptx = ptxas.newest_ptx().map(|version| version.to_string());
    if reporter.is_json() {
        return reporter.json(&json!({
            "type": "tool",
            "tool": "ptxas",
            "path": ptxas.path().to_string_lossy(),
            "version": ptxas.release().to_string(),
            "found_by": ptxas.found_by(),
            "ptx_version": newest_ptx,
            "targets": ptxas.targets().iter().map(Target::to_string).collect::<Value>(),
        }));
    }
    let mut plain = ptxas.targets().iter().filter(|target| target.suffix() == Suffix::None);
    let facts = [
        plain.next().zip(plain.next_back()).map(|(first, last)| format!("{first} to {last}")),
        newest_ptx.map(|version| format!("PTX up to {version}")),
        Some(format!("from {}", ptxas.found_by())),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let name = format!("ptxas {}", ptxas.release());
    reporter.text(&format!("{name:14} {}\n{:14} {}", ptxas.path().display(), "", facts.join(", ")));
}

fn package_record(package: Package, folder: Option<&Path>) -> Value {
    json!({
        "type": "package",
        "name": package.name(),
        "wheels": package.wheels(),
        "licence": Package::LICENCE,
        "installed": folder.is_some(),
        "folder": folder.map(Path::to_string_lossy),
    })
}
