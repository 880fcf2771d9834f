use hive_route::Route;

/// How much a run puts before the model, and how long it goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunLimits {
    /// Whether every skill is active in every task. That lifts the cap below.
    pub eager: bool,
    /// The most skills that are active at once. The default is 5.
    pub max_activated_skills: usize,
    /// The most tokens in the bodies that routing activates. The default is 12,000.
    pub activated_tokens: usize,
    /// The most skills that the shortlist describes. The default is 10, and 0 leaves it out, names too.
    pub shortlist_skills: usize,
    /// The most tokens in the shortlist. The default is 800.
    pub shortlist_tokens: usize,
    /// The most model calls of one agent. The default is 25.
    pub max_steps: usize,
    /// How deep `call_skill` may nest. The default is 5, and 0 turns it off.
    pub max_call_depth: usize,
    /// The most calls of `call_skill` in a run. The default is 100.
    pub max_skill_calls: usize,
    /// The most calls of one turn that run at once. The default is 4.
    pub max_parallel_calls: usize,
    /// The size of a prompt past which its oldest parts are left out, unless the model or the request
    /// has a `context_tokens` of its own. The default is 100,000.
    pub context_tokens: usize,
    /// The most tokens that a run and its delegates may spend. By default there is no limit.
    pub max_run_tokens: Option<u64>,
}

impl Default for RunLimits {
    fn default() -> Self {
        Self {
            eager: false,
            max_activated_skills: Route::MAX_ACTIVATED,
            activated_tokens: Route::ACTIVATED_TOKENS,
            shortlist_skills: Route::SHORTLIST_SKILLS,
            shortlist_tokens: Route::SHORTLIST_TOKENS,
            max_steps: 25,
            max_call_depth: 5,
            max_skill_calls: 100,
            max_parallel_calls: 4,
            context_tokens: 100_000,
            max_run_tokens: None,
        }
    }
}

impl RunLimits {
    /// Lowers each limit that is above the other's.
    pub fn lower_to(&mut self, most: Self) {
        self.max_steps = self.max_steps.min(most.max_steps);
        self.max_activated_skills = self.max_activated_skills.min(most.max_activated_skills);
        self.shortlist_skills = self.shortlist_skills.min(most.shortlist_skills);
        self.shortlist_tokens = self.shortlist_tokens.min(most.shortlist_tokens);
        self.activated_tokens = self.activated_tokens.min(most.activated_tokens);
        self.max_call_depth = self.max_call_depth.min(most.max_call_depth);
        self.max_skill_calls = self.max_skill_calls.min(most.max_skill_calls);
        self.max_parallel_calls = self.max_parallel_calls.min(most.max_parallel_calls);
        self.context_tokens = self.context_tokens.min(most.context_tokens);
        self.max_run_tokens = self.max_run_tokens.into_iter().chain(most.max_run_tokens).min();
    }
}
