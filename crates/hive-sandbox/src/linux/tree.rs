//! The living processes of one process group, as `/proc` shows them.

use std::fs;

pub(super) struct Member {
    pub(super) id: i32,
    parent: i32,
    group: i32,
    pub(super) resident_bytes: u64,
}

pub(super) fn members(group: i32) -> Vec<Member> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter_map(read).filter(|member| member.group == group).collect()
}

/// Whether a process or thread is in the group.
pub(super) fn contains(group: i32, id: i32) -> bool {
    read(id).is_some_and(|member| member.group == group)
}

pub(super) fn exists(id: i32) -> bool {
    read(id).is_some()
}

/// A member and its descendants.
pub(super) fn family(group: i32, head: i32) -> Vec<i32> {
    let members = members(group);
    let mut family: Vec<i32> = members.iter().map(|it| it.id).filter(|id| *id == head).collect();
    let mut next = 0;
    while let Some(&parent) = family.get(next) {
        family.extend(members.iter().filter(|it| it.parent == parent).map(|it| it.id));
        next += 1;
    }
    family
}

/// The fields are those of `proc_pid_stat(5)`, counted from after the name, which can hold anything.
fn read(id: i32) -> Option<Member> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    let fields: Vec<&str> = after_name.split_whitespace().collect();
    let pages: u64 = fields.get(21)?.parse().ok()?;
    Some(Member {
        id,
        parent: fields[1].parse().ok()?,
        group: fields[2].parse().ok()?,
        resident_bytes: pages * rustix::param::page_size() as u64,
    })
}
