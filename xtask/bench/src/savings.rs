//! The tokens of a routed prompt against those of one with every body in it.

use anyhow::Result;
use hive_facade::{Loading, Request};

use crate::data::{Data, Skills, sample};
use crate::table::{Row, Target};

pub(crate) async fn measure(data: &Data) -> Result<Vec<Row>> {
    let (catalog, mut cases) = (data.catalog("real")?, data.cases("skill-evals")?);
    // A request that needs no skill saves nearly everything, which would flatter the figure.
    cases.retain(|case| !case.expect.is_empty());
    let mut rows = Vec::new();
    for (size, samples, baseline, target) in
        [(6, 200, 74.0, 75.0), (50, 20, 96.0, 96.0), (200, 4, 99.0, 99.0)]
    {
        let (mut routed_tokens, mut eager_tokens) = (0, 0);
        for seed in 0..samples {
            let (entries, cases) = sample(&catalog, &cases, size, seed);
            let skills = Skills::write(&entries)?;
            let routed = skills.builder().build().await?;
            let eager = skills.builder().loading(Loading::Eager).build().await?;
            for case in &cases {
                let request = Request::new(&case.query);
                let mut preview = routed.prompt(request.clone()).await?;
                // So would a miss, after which the model has to load the skill itself.
                if preview.activated.is_empty() {
                    preview = routed.prompt(request.skill(&case.expect[0])).await?;
                }
                routed_tokens += preview.prompt_tokens;
                eager_tokens += eager.prompt(case.query.as_str()).await?.prompt_tokens;
            }
        }
        let saved = 1.0 - routed_tokens as f64 / eager_tokens as f64;
        let name = format!("Prompt tokens saved, {size} skills");
        rows.push(Row::share(name, Some(saved), Target::AtLeast(target)).against(baseline));
    }
    Ok(rows)
}
