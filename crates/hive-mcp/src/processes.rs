/// A server's process group, which is killed when this is dropped. rmcp does that in a task, and
/// no task runs once a program has begun to exit.
#[derive(Default)]
pub(crate) struct Processes {
    pub(crate) leader: Option<u32>,
}

#[cfg(unix)]
impl Drop for Processes {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        if let Some(leader) = self.leader.and_then(|it| Pid::from_raw(it.cast_signed())) {
            kill_process_group(leader, Signal::KILL).ok();
        }
    }
}
