use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use hive_facade::text::one_line;
use hive_facade::{Error, ErrorKind, Hive, Loading, Request, Result, default_home};
use hive_server::{DEFAULT_WORKSPACE, RegistryClient, Role, Server, Tokens};
use serde_json::{Value, json};

use crate::args::{Common, Engine, ScriptFlags, Serve, StoreFlag, Token};
use crate::console::{self, Verdict};
use crate::setup::{Setup, read_config};

pub(super) async fn serve(common: &Common, args: &Serve) -> Result<Verdict> {
    let scripts = &args.engine.scripts;
    if common.workspace.is_some() || scripts.workdir.is_some() || !scripts.files.is_empty() {
        let message = "a server has a workspace for each token, and a work folder for each task";
        return Err(Error::new(ErrorKind::InvalidInput, message)
            .with_hint("leave out --workspace, --workdir and --file"));
    }
    let stop = crate::signals::interruption()?;
    raise_descriptor_limit();
    let setup = Setup::for_server(common)?.engine(&args.engine)?;
    let config = setup.config.clone();
    let store = args.cluster.store.open(&config).await?;
    let hive = crate::cluster::submit_to(setup, &args.cluster, store.clone())
        .await?
        .build_and_warn()
        .await?;
    let mut server = Server::new(hive).config(config).public_registry(args.public_registry);
    if let Some(secret) = token_from_environment() {
        server = server.admin_token(&secret);
    }
    if let Some(store) = store {
        server = server.store(store);
    }
    for host in &args.hosts {
        server = server.host(host);
    }
    if let Some(rate) = args.rate {
        server = server.rate(rate);
    }
    if let Some(tasks) = args.max_tasks {
        server = server.max_tasks(tasks);
    }
    if let Some(megabytes) = args.quota {
        server = server.quota(megabytes);
    }
    if let Some(drain) = args.drain {
        server = server.drain(drain);
    }

    let server = server.bind(&args.listen).await?;
    let url = format!("http://{}", server.address());
    let dashboard = format!(
        "{url}/{}",
        server.new_token().map(|it| format!("#token={it}")).unwrap_or_default()
    );
    if common.json {
        console::json(&json!({ "url": url, "dashboard": dashboard, "token": server.new_token() }));
    } else {
        console::line(format_args!("Hive is at {dashboard}"));
    }
    if !server.address().ip().is_loopback() {
        console::note(
            "warning: this is plain HTTP; put TLS in front of it before tokens cross a network",
        );
    }
    server.serve(stop).await;
    Ok(Verdict::Success)
}

/// Each streamed run holds two sockets, and the usual soft limit is 1,024.
fn raise_descriptor_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(1 << 14);
        setrlimit(
            Resource::Nofile,
            Rlimit { current: limit.current.map(|it| it.max(wanted)), ..limit },
        )
        .ok();
    }
}

pub(super) async fn mcp(common: &Common, flags: &Engine) -> Result<Verdict> {
    let setup = Setup::for_server(common)?.with_git_identity().engine(flags)?;
    // An eager start would read every body, though the client activates only a few.
    let hive =
        setup.adjust(|builder| builder.loading(Loading::Progressive)).build_and_warn().await?;
    let ScriptFlags { workdir, files, .. } = &flags.scripts;
    let folder = workdir.clone().unwrap_or_else(|| hive.home().join(mcp_folder(files)));
    let mut inputs = Request::default().client_driven().workdir(&folder);
    for file in files {
        inputs = inputs.file(file);
    }
    hive.workbench(inputs).await?.close().await;
    let served = hive_server::serve_mcp(hive.clone(), folder).await;
    hive.close().await;
    served.map(|()| Verdict::Success)
}

/// The same for each start with these arguments, since some clients start a server for every call.
fn mcp_folder(inputs: &[PathBuf]) -> String {
    let mut hasher = DefaultHasher::new();
    std::env::current_dir().ok().hash(&mut hasher);
    std::env::args_os().skip(1).for_each(|argument| argument.hash(&mut hasher));
    for input in inputs {
        input.metadata().and_then(|metadata| metadata.modified()).ok().hash(&mut hasher);
    }
    format!("runs/mcp-{:016x}", hasher.finish())
}

pub(super) async fn token(common: &Common, command: &Token, store: &StoreFlag) -> Result<Verdict> {
    let store = store.open(&read_config(common, None)?).await?;
    let tokens = Tokens::open(&default_home(), store).await?;
    let describe = |it: &hive_server::Token| {
        format!("{}  {:7}  {}  {}", it.id, it.role, it.workspace, one_line(&it.name))
    };
    let (document, lines) = match command {
        Token::Create { role, name } => {
            let workspace = common.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE);
            let (token, secret) = tokens.create(workspace, *role, name).await?;
            console::note(format_args!("made: {}", describe(&token)));
            let mut document = json!(token);
            document["token"] = secret.clone().into();
            (document, vec![secret])
        }
        Token::List => {
            let all = tokens.list().await?;
            (json!({ "tokens": all }), all.iter().map(describe).collect())
        }
        Token::Revoke { id } => {
            let token = tokens.revoke(id).await?;
            (json!(token), vec![format!("revoked: {}", describe(&token))])
        }
    };
    if common.json {
        console::json(&document);
    } else {
        lines.iter().for_each(console::line);
    }
    Ok(Verdict::Success)
}

/// Every skill is packed before any is sent.
pub(super) async fn publish(
    hive: &Hive,
    paths: &[PathBuf],
    url: &str,
    approve: bool,
) -> Result<Vec<Value>> {
    let (client, mut releases, mut published) =
        (client(url, Role::Publish)?, Vec::new(), Vec::new());
    for path in paths {
        releases.extend(hive.releases(path).await?);
    }
    for release in releases {
        client.publish(&release, approve).await.inspect_err(|_| {
            for name in published.iter().filter_map(|skill: &Value| skill["name"].as_str()) {
                console::note(format_args!("published  {name}"));
            }
        })?;
        published.push(json!({ "name": release.manifest.name, "version": release.manifest.version, "digest": release.digest }));
    }
    Ok(published)
}

pub(super) fn client(url: &str, role: Role) -> Result<RegistryClient> {
    let missing = || {
        Error::new(ErrorKind::Config, "a registry needs a token")
            .with_hint(format!("set HIVE_TOKEN to one with the role {role}"))
    };
    RegistryClient::new(url, &token_from_environment().ok_or_else(missing)?)
}

fn token_from_environment() -> Option<String> {
    std::env::var("HIVE_TOKEN").ok().filter(|it| !it.trim().is_empty())
}
