//! Which container a response runs in.

use super::tools::Environment;
use crate::access::Caller;
use crate::attachment::Attachment;
use crate::containers::Container;
use crate::conversation::Conversation;
use crate::database::Task;
use crate::failure::Answer;
use crate::openai::container_files;

pub(super) struct Placement {
    pub(super) container: Container,
    /// Its processes would keep the network that they were started with.
    pub(super) needs_restart: bool,
}

/// Gives the task its container's folder, and the conversation its files. A conversation stays in its
/// container, and under its limits, until a request names another.
pub(super) async fn place(
    caller: &Caller,
    environment: Option<&Environment>,
    conversation: &mut Conversation,
    task: &mut Task,
) -> Answer<Option<Placement>> {
    let Some(mut container) = choose(caller, environment, conversation, task).await? else {
        return Ok(None);
    };
    task.folder.clone_from(&container.folder);
    let earlier_hosts = container.equipment.hosts.clone();
    if let Some(Environment::ContainerAuto(setup)) = environment {
        // A client sends the same ids with each turn, which must not undo the work on those files.
        let mut new = setup.file_ids().to_vec();
        new.retain(|id| !container.copied.contains(id));
        container.copied.extend_from_slice(&new);
        conversation.files.splice(..0, new.into_iter().map(Attachment::Stored));
        setup.clone().equip(caller, &mut container).await?;
    }
    conversation.add_file_names(container_files::given_names(&caller.tenant, &container.id).await?);
    Ok(Some(Placement { needs_restart: container.equipment.hosts != earlier_hosts, container }))
}

async fn choose(
    caller: &Caller,
    environment: Option<&Environment>,
    conversation: &mut Conversation,
    task: &mut Task,
) -> Answer<Option<Container>> {
    let tenant = &caller.tenant;
    if let Some(Environment::ContainerReference { container_id }) = environment {
        let container = Container::find(tenant, container_id)
            .await
            .map_err(|failure| failure.param("tools"))?;
        container.equipment.check(&tenant.hive, &[]).await?;
        return Ok(Some(container));
    }
    match Container::of_folder(tenant, &task.folder).await? {
        Some(earlier) if earlier.is_automatic || environment.is_none() => return Ok(Some(earlier)),
        // One that the user has made keeps its own skills and limits.
        Some(_) => task.folder.clone_from(&task.id),
        None if conversation.had_container => {
            conversation.warnings.push("the conversation's container has expired or been deleted, so its files and limits are gone".into());
            task.folder.clone_from(&task.id);
        }
        None => {}
    }
    Ok(environment.map(|_| Container::new("auto", &task.folder)).transpose()?)
}
