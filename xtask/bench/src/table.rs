//! Figures beside their baselines and targets.

use std::fmt;

pub(crate) struct Row {
    pub(crate) measure: String,
    pub(crate) measured: f64,
    pub(crate) unit: &'static str,
    pub(crate) baseline: Option<f64>,
    pub(crate) target: Target,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

impl Row {
    pub(crate) fn new(
        measure: impl Into<String>,
        measured: f64,
        unit: &'static str,
        target: Target,
    ) -> Self {
        Self { measure: measure.into(), measured, unit, baseline: None, target }
    }

    /// A share that no case bears on shows as NaN, which meets no target.
    pub(crate) fn share(measure: impl Into<String>, share: Option<f64>, target: Target) -> Self {
        Self::new(measure, 100.0 * share.unwrap_or(f64::NAN), "%", target)
    }

    pub(crate) fn against(self, baseline: impl Into<Option<f64>>) -> Self {
        Self { baseline: baseline.into(), ..self }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { measure, measured, unit, .. } = self;
        let baseline = self.baseline.map(|it| format!("{it}{unit}")).unwrap_or_default();
        let (target, is_met) = match self.target {
            Target::AtLeast(least) => (format!("≥ {least}{unit}"), *measured >= least),
            Target::AtMost(most) => (format!("≤ {most}{unit}"), *measured <= most),
            Target::None => (String::new(), true),
        };
        let digits = if *unit == "%" || *measured >= 10.0 { 1 } else { 2 };
        let verdict = if is_met { "" } else { ", **missed**" };
        write!(f, "| {measure} | {baseline} | {target} | {measured:.digits$}{unit}{verdict} |")
    }
}

pub(crate) fn print(rows: &[Row]) {
    if !rows.is_empty() {
        println!("\n| Measure | Baseline | Target | Hive |\n|---|---|---|---|");
    }
    for row in rows {
        println!("{row}");
    }
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
