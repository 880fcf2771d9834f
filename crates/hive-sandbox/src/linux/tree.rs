//! A command's processes, as `/proc` shows them.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

pub(super) struct Member {
    pub(super) id: i32,
    parent: i32,
    group: i32,
    pub(super) resident_bytes: u64,
    /// Its own, and that of the children it has waited for.
    pub(super) cpu_time: Duration,
}

/// The processes of a group, and their descendants.
pub(super) fn members(group: i32) -> Vec<Member> {
    with_descendants(|process| process.group == group)
}

/// These processes, and their descendants.
pub(super) fn below(heads: &[i32]) -> Vec<Member> {
    with_descendants(|process| heads.contains(&process.id))
}

/// A member of the group, and its descendants.
pub(super) fn family(group: i32, head: i32) -> Vec<i32> {
    let family = with_descendants(|process| process.id == head && process.group == group);
    family.into_iter().map(|member| member.id).collect()
}

fn with_descendants(is_head: impl Fn(&Member) -> bool) -> Vec<Member> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let (mut found, others): (Vec<_>, Vec<_>) = ids.filter_map(read).partition(is_head);
    let mut children: HashMap<i32, Vec<Member>> = HashMap::new();
    for process in others {
        children.entry(process.parent).or_default().push(process);
    }
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(&parent.id).unwrap_or_default());
        next += 1;
    }
    found
}

/// Whether a process or thread is in the group.
pub(super) fn contains(group: i32, id: i32) -> bool {
    read(id).is_some_and(|member| member.group == group)
}

/// A process, and then its ancestors.
pub(super) fn lineage(id: i32) -> impl Iterator<Item = i32> {
    std::iter::successors(Some(id), |id| Some(read(*id)?.parent))
}

/// Its memory with each shared page divided among the sharers. This is slow to read.
pub(super) fn proportional_bytes(member: &Member) -> u64 {
    let kibibytes = || {
        let summary = fs::read_to_string(format!("/proc/{}/smaps_rollup", member.id)).ok()?;
        summary.split_once("\nPss:")?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    kibibytes().map_or(member.resident_bytes, |it| it << 10)
}

/// The size of the `memfd` files that they have open. gVisor keeps its guest's memory in one.
pub(super) fn memory_file_bytes(members: &[Member]) -> u64 {
    open_file_bytes(members, |name| name.starts_with("/memfd:"))
}

/// The size of the files on disk that they have open, and that no folder lists any more.
pub(super) fn removed_file_bytes(members: &[Member]) -> u64 {
    open_file_bytes(members, |name| name.ends_with(" (deleted)") && !name.starts_with("/memfd:"))
}

fn open_file_bytes(members: &[Member], counts: fn(&str) -> bool) -> u64 {
    let descriptors =
        members.iter().filter_map(|member| fs::read_dir(format!("/proc/{}/fd", member.id)).ok());
    let is_counted =
        |path: &PathBuf| fs::read_link(path).is_ok_and(|name| counts(&name.to_string_lossy()));
    let files = descriptors.flatten().flatten().map(|entry| entry.path()).filter(is_counted);
    let sizes: HashMap<u64, u64> = files
        .filter_map(|path| path.metadata().ok())
        .map(|file| (file.ino(), file.blocks() * 512))
        .collect();
    sizes.values().sum()
}

/// Kills the descendants that have left the group, as far as they can still be told from strangers.
pub(crate) fn kill_strays(group: i32) {
    let strays = members(group).into_iter().filter(|member| member.group != group);
    for pid in strays.filter_map(|member| Pid::from_raw(member.id)) {
        kill_process(pid, Signal::KILL).ok();
    }
}

pub(super) fn exists(id: i32) -> bool {
    read(id).is_some()
}

/// The fields are those of `proc_pid_stat(5)`, counted from after the name, which can hold anything.
fn read(id: i32) -> Option<Member> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    let fields: Vec<&str> = after_name.split_whitespace().collect();
    let pages: u64 = fields.get(21)?.parse().ok()?;
    let ticks: u64 = fields[11..15].iter().filter_map(|field| field.parse::<u64>().ok()).sum();
    Some(Member {
        id,
        parent: fields[1].parse().ok()?,
        group: fields[2].parse().ok()?,
        resident_bytes: pages * rustix::param::page_size() as u64,
        cpu_time: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
    })
}
