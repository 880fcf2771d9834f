//! How often the right skill is picked.

use std::path::Path;

use anyhow::Result;
use hive_facade::routing::{Case, Metrics};

use crate::data::{Data, Entry, Skills, sample};
use crate::table::Row;
use crate::table::Target::{self, AtLeast, AtMost};

const MINILM: &str = "all-MiniLM-L6-v2";
const MULTILINGUAL: &str = "paraphrase-multilingual-MiniLM-L12-v2";

/// A set of requests, its catalog, the best baseline's Hit@1, and the target.
type Set = (&'static str, &'static str, f64, Target);

pub(crate) async fn by_words(data: &Data) -> Result<Vec<Row>> {
    const SETS: [Set; 5] = [
        ("skill-evals", "real", 74.0, AtLeast(78.0)),
        ("toole", "toole", 42.0, AtLeast(45.0)),
        ("acebench-zh", "acebench-zh", 95.0, AtLeast(95.0)),
        ("skillsbench", "real", 86.0, Target::None),
        ("zh-cross", "real", 28.0, Target::None),
    ];
    let mut rows = Vec::new();
    for (set, catalog, baseline, target) in SETS {
        let skills = Skills::write(&data.catalog(catalog)?)?;
        let metrics = skills.builder().build().await?.evaluate(data.cases(set)?).await?.metrics;
        rows.push(
            Row::share(format!("Hit@1, no model: {set}"), metrics.hit_at_1, target)
                .against(baseline),
        );
        rows.extend([
            Row::share(
                format!("Right skill activated, no model: {set}"),
                metrics.right_activated,
                Target::None,
            ),
            Row::share(
                format!("False activations, no model: {set}"),
                metrics.false_activations,
                Target::None,
            ),
        ]);
    }
    let (catalog, cases) = (data.catalog("real")?, data.cases("skill-evals")?);
    for (size, samples) in [(catalog.len(), 1), (100, 20), (10, 100)] {
        let metrics = sampled(&catalog, &cases, size, samples).await?;
        let name = |what| format!("skill-evals, {size} skills: {what}");
        let baseline = |value| (samples == 1).then_some(value);
        rows.extend([
            Row::share(name("false activations"), metrics.false_activations, AtMost(5.0))
                .against(baseline(5.0)),
            Row::share(name("right skill activated"), metrics.right_activated, AtLeast(76.0))
                .against(baseline(70.0)),
            Row::new(
                name("mean activations"),
                metrics.mean_activations.unwrap_or(f64::NAN),
                "",
                AtMost(2.0),
            ),
            Row::share(name("activated or listed"), metrics.right_offered, AtLeast(96.0))
                .against(baseline(95.0)),
        ]);
    }
    Ok(rows)
}

pub(crate) async fn on_fresh_publishers(data: &Data) -> Result<Vec<Row>> {
    let (alone, cases) = data.triggers()?;
    let mixed = [data.catalog("real")?, alone.clone()].concat();
    let mut rows = Vec::new();
    for (label, catalog, size, samples, targets) in [
        ("alone", &alone, alone.len(), 1, [Target::None; 3]),
        ("mixed into real", &mixed, mixed.len(), 1, [AtLeast(60.0), AtLeast(92.0), AtMost(10.0)]),
        ("random catalogs of 50", &mixed, 50, 200, [Target::None, AtLeast(100.0), Target::None]),
    ] {
        let metrics = sampled(catalog, &cases, size, samples).await?;
        let name = |what| format!("triggers, {label}: {what}");
        rows.extend([
            Row::share(name("Hit@1"), metrics.hit_at_1, Target::None),
            Row::share(name("activated"), metrics.right_activated, targets[0]),
            Row::share(name("activated or listed"), metrics.right_offered, targets[1]),
            Row::share(name("near misses activated"), metrics.false_activations, targets[2]),
        ]);
    }
    Ok(rows)
}

/// The vectors stay in `home`, since making them takes minutes.
pub(crate) async fn by_meaning(data: &Data, home: &Path) -> Result<Vec<Row>> {
    const RUNS: [(&str, &str, Set); 3] = [
        ("MiniLM", MINILM, ("skill-evals", "real", 78.0, AtLeast(81.0))),
        ("MiniLM", MINILM, ("toole", "toole", 56.0, AtLeast(58.0))),
        ("multilingual MiniLM", MULTILINGUAL, ("zh-cross", "real", 63.0, AtLeast(68.0))),
    ];
    let mut rows = Vec::new();
    for (label, model, (set, catalog, baseline, target)) in RUNS {
        let skills = Skills::write(&data.catalog(catalog)?)?;
        let hive = skills.builder().home(home).embedder(model).build().await?;
        let metrics = hive.evaluate(data.cases(set)?).await?.metrics;
        let name = |what| format!("{what}, {label}: {set}");
        rows.extend([
            Row::share(name("Hit@1"), metrics.hit_at_1, target).against(baseline),
            Row::share(name("Right skill activated"), metrics.right_activated, Target::None),
            Row::share(name("False activations"), metrics.false_activations, AtMost(3.0)),
        ]);
    }
    Ok(rows)
}

async fn sampled(catalog: &[Entry], cases: &[Case], size: usize, samples: u64) -> Result<Metrics> {
    let mut routed = Vec::new();
    for seed in 0..samples {
        let (entries, cases) = sample(catalog, cases, size, seed);
        let skills = Skills::write(&entries)?;
        routed.extend(skills.builder().build().await?.evaluate(cases).await?.cases);
    }
    Ok(Metrics::of(&routed))
}
