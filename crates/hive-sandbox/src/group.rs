use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

/// The processes of one command, and what those who watch them have seen.
#[derive(Default)]
pub(crate) struct Group(Mutex<State>);

#[derive(Default)]
struct State {
    /// The first process, from its start until the group is killed. It is reaped only after that,
    /// so its number cannot have passed to a stranger.
    leader: Option<u32>,
    is_over: bool,
    findings: Findings,
}

#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent findings")]
pub(crate) struct Findings {
    pub(crate) stopped_for: Option<String>,
    pub(crate) network_denied: bool,
    pub(crate) hosts_denied: Vec<String>,
    pub(crate) paths_denied: Vec<String>,
    pub(crate) disk_full: bool,
    pub(crate) earlier_container: Option<String>,
    /// It was ended for its time, or cancelled.
    pub(crate) was_interrupted: bool,
    pub(crate) missing: Option<String>,
    /// The back end is still building the sandbox, and has not started the command.
    pub(crate) is_setting_up: bool,
    /// The CPU time at the last look, and how much of that went on a warm process's earlier questions.
    pub(crate) cpu_time: Duration,
    pub(crate) earlier_cpu_time: Duration,
}

impl Group {
    /// Records the first process. If the command was cancelled meanwhile, it is killed at once.
    pub(crate) fn start(&self, leader: u32) {
        let mut state = self.state();
        if state.is_over {
            kill_group(leader);
        } else {
            state.leader = Some(leader);
        }
    }

    /// Ends a command that may still be running.
    pub(crate) fn interrupt(&self) {
        self.note(|findings| findings.was_interrupted = true);
        #[cfg(target_os = "linux")]
        if let Some(leader) = self.state().leader {
            crate::linux::tree::kill_strays(leader.cast_signed());
        }
        self.kill();
    }

    pub(crate) fn kill(&self) {
        let mut state = self.state();
        state.is_over = true;
        if let Some(leader) = state.leader.take() {
            kill_group(leader);
        }
    }

    pub(crate) fn restart_cpu_time(&self) {
        let findings = &mut self.state().findings;
        findings.earlier_cpu_time = findings.cpu_time;
    }

    pub(crate) fn findings(&self) -> Findings {
        self.state().findings.clone()
    }

    pub(crate) fn note(&self, finding: impl FnOnce(&mut Findings)) {
        finding(&mut self.state().findings);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

#[cfg(target_os = "linux")]
impl Group {
    pub(crate) fn is_over(&self) -> bool {
        self.state().is_over
    }

    /// The first process has exited, and the others are now the sandbox's.
    pub(crate) fn let_go(&self) {
        let mut state = self.state();
        state.is_over = true;
        state.leader = None;
    }

    pub(crate) fn stop(&self, reason: String) {
        self.state().findings.stopped_for.get_or_insert(reason);
        self.kill();
    }

    pub(crate) fn note_denial(&self, list: fn(&mut Findings) -> &mut Vec<String>, denied: String) {
        const MAX_KEPT: usize = 5;
        let mut state = self.state();
        let kept = list(&mut state.findings);
        if kept.len() < MAX_KEPT && !kept.contains(&denied) {
            kept.push(denied);
        }
    }
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process, kill_process_group};
    if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
        // A child that has only just started leads no group yet. Both fail only for the dead.
        kill_process(leader, Signal::KILL).ok();
        kill_process_group(leader, Signal::KILL).ok();
    }
}

#[cfg(windows)]
fn kill_group(leader: u32) {
    let taskkill = duct::cmd!("taskkill", "/F", "/T", "/PID", leader.to_string());
    taskkill.stdout_null().stderr_null().unchecked().run().ok();
}
