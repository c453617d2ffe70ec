//! The table of which GPUs a file serves.

use std::collections::HashMap;
use std::fmt;

use super::{Failure, Gpu, Load};
use crate::{Container, Driver};

/// What each GPU generation does with the device code in a file.
///
/// It displays as a short table, in which neighbours with the same outcome share a line. That
/// names the oldest driver that will do on any of them, and says if some need a later one.
///
/// ```
/// use fatbin_writer::{Coverage, find_device_code};
///
/// let containers = find_device_code(b".version 8.0\n.target sm_80\n")?;
/// assert_eq!(
///     Coverage::of(&containers, None).to_string(),
///     "sm_50 to sm_75   nothing (error 209): all code is for later GPUs\n\
///      sm_80 and later  JIT from PTX compute_80; needs driver 525 (CUDA 12.0), later on some GPUs\n",
/// );
/// # Ok::<(), fatbin_writer::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    rows: Vec<CoverageRow>,
}

/// One outcome on one GPU. A GPU has several rows if the file's containers fare differently on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CoverageRow {
    /// The GPU.
    pub gpu: Gpu,
    /// What the driver does.
    pub load: Load,
    /// How many containers this holds for.
    pub containers: usize,
    /// How many containers the driver is given in all.
    pub all_containers: usize,
    /// The oldest driver that can use the chosen entries, on whatever GPU.
    entries_need: Option<Driver>,
}

impl Coverage {
    /// The outcome on every known GPU and on later ones, under `driver` or else one that is new
    /// enough. With a driver, only the GPUs that it supports are listed.
    pub fn of(containers: &[Container<'_>], driver: Option<Driver>) -> Self {
        let gpus = Gpu::known().chain([Gpu::LATER]);
        let supported =
            gpus.filter(|gpu| driver.is_none_or(|driver| driver.supports(gpu.target())));
        Self::on(supported, containers, driver)
    }

    /// The outcome on the given GPUs.
    pub fn on(
        gpus: impl IntoIterator<Item = Gpu>,
        containers: &[Container<'_>],
        driver: Option<Driver>,
    ) -> Self {
        // A linked program keeps the relocatable inputs beside the result, but never loads them.
        let has_linked = containers.iter().any(|container| !container.is_relocatable());
        let loaded: Vec<_> =
            containers.iter().filter(|c| !(has_linked && c.is_relocatable())).collect();
        Self { rows: gpus.into_iter().flat_map(|gpu| rows_for(gpu, &loaded, driver)).collect() }
    }

    /// The rows, by GPU.
    pub fn rows(&self) -> &[CoverageRow] {
        &self.rows
    }
}

fn rows_for(gpu: Gpu, containers: &[&Container<'_>], driver: Option<Driver>) -> Vec<CoverageRow> {
    let mut rows: Vec<CoverageRow> = Vec::new();
    let mut positions = HashMap::new();
    for container in containers {
        let load = container.load(gpu, driver);
        let chosen = container.entry_for(gpu, driver).or_else(|| container.entry_for(gpu, None));
        let entries_need = chosen.and_then(|entry| entry.min_driver());
        let position = *positions.entry(load).or_insert_with(|| {
            let all_containers = containers.len();
            rows.push(CoverageRow { gpu, load, containers: 0, all_containers, entries_need });
            rows.len() - 1
        });
        let row = &mut rows[position];
        row.containers += 1;
        row.entries_need = row.entries_need.zip(entries_need).map(|(left, right)| left.max(right));
    }
    rows
}

impl CoverageRow {
    /// The oldest driver that can use the chosen entries and, if any such does, supports the GPU.
    /// `None` if nothing is chosen, or if the entries are newer than every driver we know.
    pub fn min_driver(&self) -> Option<Driver> {
        self.first_driver_from(self.entries_need?).or(self.entries_need)
    }

    /// What loads or why nothing does, and the driver that it takes, in one line.
    pub fn outcome(&self) -> String {
        self.describe(self.min_driver(), "")
    }

    /// `caveat` follows the driver, if one is named.
    fn describe(&self, needed: Option<Driver>, caveat: &str) -> String {
        let oldest = Driver::known().next();
        let needs = match (self.load, needed) {
            (Load::Fails(Failure::GpuUnsupported), _) | (Load::Fails(_), None) => String::new(),
            (_, None) => "; needs a newer driver than ptxkit knows".to_owned(),
            (_, driver) if driver == oldest => String::new(),
            (_, Some(driver)) if self.first_driver_from(driver).is_none() => {
                format!("; needs {driver}, which no longer supports this GPU")
            }
            (_, Some(driver)) => format!("; needs {driver}{caveat}"),
        };
        match (self.containers, self.all_containers) {
            (some, all) if some < all => format!("{some} of {all} fatbins: {}{needs}", self.load),
            _ => format!("{}{needs}", self.load),
        }
    }

    fn first_driver_from(&self, needed: Driver) -> Option<Driver> {
        let is_apart = match self.load {
            Load::Cubin(target) => self.gpu.is_apart_from(target),
            load => load == Load::Fails(Failure::JetsonApart),
        };
        let mut drivers = Driver::known().filter(|it| !is_apart || it.mixes_jetson_cubins());
        drivers.find(|&driver| driver >= needed && driver.supports(self.gpu.target()))
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by_gpu: Vec<_> = self.rows.chunk_by(|left, right| left.gpu == right.gpu).collect();
        let outcomes = |rows: &[CoverageRow]| -> Vec<String> {
            rows.iter().map(|row| row.describe(row.entries_need, "")).collect()
        };
        let runs: Vec<_> = by_gpu
            .chunk_by(|left, right| outcomes(left) == outcomes(right))
            .map(|run| (range_name(run[0][0].gpu, run[run.len() - 1][0].gpu), run))
            .collect();
        let width = runs.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (name, run) in &runs {
            for at in 0..run[0].len() {
                let alike: Vec<_> = run.iter().map(|rows| rows[at]).collect();
                writeln!(f, "{name:width$}  {}", common_outcome(&alike))?;
            }
        }
        Ok(())
    }
}

/// One line for rows that differ only in the driver that their GPUs need.
fn common_outcome(rows: &[CoverageRow]) -> String {
    let is_known = |row: &&CoverageRow| row.gpu.target().is_known();
    let least = rows.iter().filter(is_known).filter_map(CoverageRow::min_driver).min();
    let least = least.or(rows[0].min_driver());
    let is_enough = rows.iter().all(|row| row.min_driver() == least);
    rows[0].describe(least, if is_enough { "" } else { ", later on some GPUs" })
}

fn range_name(first: Gpu, last: Gpu) -> String {
    match (first, last) {
        (Gpu::LATER, _) => "later GPUs".to_owned(),
        (_, Gpu::LATER) => format!("{first} and later"),
        _ if first == last => first.to_string(),
        _ => format!("{first} to {last}"),
    }
}
