use std::collections::HashSet;

/// A node's position in its plan.
pub type StepId = usize;

/// Which steps wait for which. Nothing here recurses, so a plan may be any depth.
#[derive(Debug, Clone)]
pub struct Graph {
    parents: Vec<Vec<StepId>>,
    children: Vec<Vec<StepId>>,
    depths: Vec<usize>,
}

impl Graph {
    /// The error is a cycle, in the order that data would flow.
    pub(crate) fn new(mut parents: Vec<Vec<StepId>>) -> Result<Self, Vec<StepId>> {
        let mut children = vec![Vec::new(); parents.len()];
        for (step, own) in parents.iter_mut().enumerate() {
            own.sort_unstable();
            own.dedup();
            for parent in own {
                children[*parent].push(step);
            }
        }
        let mut waiting: Vec<usize> = parents.iter().map(Vec::len).collect();
        let mut free: Vec<StepId> = (0..parents.len()).filter(|it| waiting[*it] == 0).collect();
        let mut depths = vec![0; parents.len()];
        while let Some(step) = free.pop() {
            for &child in &children[step] {
                depths[child] = depths[child].max(depths[step] + 1);
                waiting[child] -= 1;
                free.extend((waiting[child] == 0).then_some(child));
            }
        }
        match waiting.iter().position(|it| *it > 0) {
            None => Ok(Self { parents, children, depths }),
            Some(stuck) => Err(cycle_above(stuck, &parents, &waiting)),
        }
    }

    /// The steps that this one waits for.
    pub fn parents(&self, step: StepId) -> &[StepId] {
        &self.parents[step]
    }

    /// The steps that wait for this one.
    pub fn children(&self, step: StepId) -> &[StepId] {
        &self.children[step]
    }

    /// The length of the longest chain above a step.
    pub fn depth(&self, step: StepId) -> usize {
        self.depths[step]
    }

    /// Whether `lower` waits for `upper`, directly or not.
    pub fn is_above(&self, upper: StepId, lower: StepId) -> bool {
        self.above(lower, |step| self.depths[step] >= self.depths[upper]).contains(&upper)
    }

    /// The steps above this one that can be reached through steps that `include` takes.
    pub(crate) fn above(&self, step: StepId, include: impl Fn(StepId) -> bool) -> Vec<StepId> {
        self.reach(&self.parents, &self.parents[step], include)
    }

    /// These steps and those below them, as far as `include` takes them.
    pub(crate) fn cone(&self, steps: &[StepId], include: impl Fn(StepId) -> bool) -> Vec<StepId> {
        self.reach(&self.children, steps, include)
    }

    fn reach(
        &self,
        edges: &[Vec<StepId>],
        from: &[StepId],
        include: impl Fn(StepId) -> bool,
    ) -> Vec<StepId> {
        let (mut seen, mut open) = (HashSet::new(), from.to_vec());
        while let Some(step) = open.pop() {
            if include(step) && seen.insert(step) {
                open.extend(&edges[step]);
            }
        }
        let mut found: Vec<StepId> = seen.into_iter().collect();
        found.sort_unstable_by_key(|step| (self.depths[*step], *step));
        found
    }
}

/// Each step that still waits has a parent that does too, so following those must come round.
fn cycle_above(stuck: StepId, parents: &[Vec<StepId>], waiting: &[usize]) -> Vec<StepId> {
    let (mut trail, mut seen, mut step) = (Vec::new(), HashSet::new(), stuck);
    while seen.insert(step) {
        trail.push(step);
        step = parents[step].iter().copied().find(|it| waiting[*it] > 0).unwrap_or(step);
    }
    let above = trail.into_iter().rev().take_while(|it| *it != step);
    [step].into_iter().chain(above).collect()
}
