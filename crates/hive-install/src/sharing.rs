//! A skill's folder or archive, to scan, sign, verify, pack or publish. Every call blocks.

use std::path::{Path, PathBuf};

use hive_admit::{
    Bundle, Digest, File, Finding, Judgement, Origin, Policy, SIGNATURE_FILE, SigningKey,
    TrustedKey,
};
use hive_core::{Error, ErrorKind, Parser, Result};
use hive_registry::admission::now;
use hive_registry::content::{self, folder_name};
use hive_registry::linked::Linked;
use hive_registry::skill_paths::{self, MAX_BYTES, SkillPaths, WalkScope};
use hive_registry::{document, walk};
use rayon::prelude::*;
use serde::Serialize;
use walkdir::WalkDir;

use crate::archive;
use crate::source::Package;
use crate::source::selection::Selection;
use crate::source::tree::{Folder, Tree};

/// An author's test cases, by the custom of the specification's guide.
const EVALS: &str = "evals/";

/// One skill's judgement, as for a source that is not the user's own.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Scanned {
    /// Its folder.
    #[serde(serialize_with = "hive_core::text::serialize_path")]
    pub path: PathBuf,
    /// No approval counts here.
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// Judges each skill under these folders, or in these archives, afresh.
pub fn scan(paths: &[PathBuf], policy: &Policy, parser: &dyn Parser) -> Result<Vec<Scanned>> {
    let judge = |path: PathBuf, bundle: &Bundle, findings: Vec<Finding>| {
        let findings = [policy.scan(bundle), findings].concat();
        Scanned { path, judgement: policy.judge(bundle, findings, Origin::Outside, now()) }
    };
    let in_folder = |folder: PathBuf| {
        let real = folder.canonicalize().and_then(|real| {
            Ok((
                SkillPaths::of([&real], WalkScope::Shared, &Linked::of(&real, Origin::Outside))?,
                real,
            ))
        });
        let content = real
            .map_err(|it| it.to_string())
            .and_then(|(skill_paths, real)| skill_paths.read(&real).map_err(|it| it.to_string()));
        let (bundle, findings) = content.unwrap_or_else(|cause| {
            (Bundle::default(), vec![Finding::unscanned("SKILL.md", &cause)])
        });
        judge(folder, &bundle, findings)
    };
    let under = |path: &PathBuf| {
        let scanned: Vec<Scanned> = if is_packed(path) {
            let inside =
                |it: Package| judge(path.join(it.path.unwrap_or_default()), &it.bundle, Vec::new());
            packages(path, parser)?.into_iter().map(inside).collect()
        } else {
            skill_folders(path, parser)?.into_par_iter().map(in_folder).collect()
        };
        if scanned.is_empty() { Err(no_skill(path)) } else { Ok(scanned) }
    };
    Ok(paths.par_iter().map(under).collect::<Result<Vec<_>>>()?.concat())
}

/// Hidden folders too, where clients keep a repository's skills. The paths start as the user's does,
/// so that a report holds in any checkout.
fn skill_folders(path: &Path, parser: &dyn Parser) -> Result<Vec<PathBuf>> {
    let top = if path.is_file() {
        path.with_file_name(".").components().collect()
    } else {
        path.to_owned()
    };
    let is_searched = |it: &walkdir::DirEntry| {
        it.depth() == 0
            || it.path().is_dir()
                && !skill_paths::is_litter(it.file_name())
                && it.file_name() != "node_modules"
    };
    let (mut walk, mut folders) =
        (WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(is_searched), Vec::new());
    while let Some(entry) =
        walk.next().transpose().map_err(|cause| Error::io("read", path, &cause.into()))?
    {
        if walk::is_skill(entry.path(), parser) {
            if entry.file_type().is_dir() || entry.depth() == 0 {
                walk.skip_current_dir();
            }
            folders.push(entry.into_path());
        }
    }
    Ok(folders)
}

/// The files of a skill's folder that would be packed. One that looks like a secret is an error.
pub fn bundle(folder: &Path) -> Result<Bundle> {
    let bundle = skill_paths::read_whole(folder, WalkScope::Shared)?.without_litter().into_owned();
    check_fit_to_share(&bundle).map(|()| bundle)
}

/// Signs a skill's folder, and gives the signature's path.
pub fn sign(folder: &Path, key: &SigningKey, parser: &dyn Parser) -> Result<PathBuf> {
    let Package { manifest, bundle, .. } = only(select(folder, parser, true)?, folder)?;
    let bundle = bundle.without_litter();
    if skill_paths::read_whole(folder, WalkScope::WithBytecode)
        .is_ok_and(|all| all.without_litter().digest() != bundle.digest())
    {
        let message = format!(
            "{} has a __pycache__, which is never packed, or is not one skill's folder",
            folder.display()
        );
        return Err(Error::new(ErrorKind::InvalidSkill, message)
            .with_hint("remove the __pycache__ folders first"));
    }
    let file = folder.join(SIGNATURE_FILE);
    document::write_bytes(&file, key.sign(manifest.name.as_str(), &bundle)?.as_bytes())
        .map(|()| file)
}

/// The name of the key that signed exactly the files of this folder or archive.
pub fn verify(path: &Path, keys: &[TrustedKey], parser: &dyn Parser) -> Result<String> {
    let bundle = if is_packed(path) {
        one_package(path, parser)?.bundle
    } else {
        skill_paths::read_whole(path, WalkScope::WithBytecode)?.without_litter().into_owned()
    };
    hive_admit::verify(&bundle, keys, now())
}

/// Writes a `.tar.gz`, `.zip` or `.skill`, by default in the current folder. Gives its path and digest.
pub fn pack(
    folder: &Path,
    output: Option<&Path>,
    parser: &dyn Parser,
) -> Result<(PathBuf, Digest)> {
    let Package { manifest, bundle, .. } = for_release(one_package(folder, parser)?, folder)?;
    let name = folder_name(manifest.name.as_str());
    let version = manifest
        .version
        .as_deref()
        .and_then(hive_core::Version::parse)
        .map(|it| format!("-{it}"))
        .unwrap_or_default();
    let usual = PathBuf::from(format!("{name}{version}.tar.gz"));
    let output =
        output.map_or(usual.clone(), |it| if it.is_dir() { it.join(&usual) } else { it.into() });
    // An archive that was packed into the folder before is no part of the skill.
    let earlier = output.canonicalize().ok();
    let is_earlier =
        |path: &str| earlier.is_some() && folder.join(path).canonicalize().ok() == earlier;
    let bundle = Bundle::new(
        bundle
            .files()
            .filter(|it| !is_earlier(it.0))
            .map(|(path, file)| (path.into(), file.clone())),
    )?;
    check_fit_to_share(&bundle)?;
    hive_admit::verify_files(&bundle)
        .map_err(|error| error.context(format_args!("cannot pack `{}`", manifest.name)))?;
    let bytes = match output.extension().and_then(|it| it.to_str()) {
        Some("gz" | "tgz") => archive::tar_gz(&bundle),
        Some("zip") => archive::zip(&bundle, ""),
        Some("skill") => archive::zip(&bundle, &format!("{name}/")),
        _ => {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("{} must end in .tar.gz, .zip or .skill", output.display()),
            ));
        }
    };
    let bytes = bytes.map_err(|cause| Error::io("pack", folder, &cause))?;
    document::write_bytes(&output, &bytes).map(|()| (output, Digest::of(&bytes)))
}

/// Refuses a skill that is not whole, and leaves out the tests of one that comes from a folder,
/// unless they are signed or the skill names them.
pub(crate) fn for_release(mut package: Package, source: &Path) -> Result<Package> {
    let name = &package.manifest.name;
    if let Some(fault) = package.flaws.fault {
        return Err(fault.context(format_args!("`{name}` is not whole")));
    }
    if let Some(gap) = package.flaws.gaps.first() {
        return Err(Error::new(ErrorKind::InvalidSkill, format!("`{name}` {gap}")));
    }
    let bundle = &package.bundle;
    let is_named = ["SKILL.md", "skill.json"]
        .iter()
        .any(|file| String::from_utf8_lossy(bundle.read(file).unwrap_or_default()).contains(EVALS));
    if source.is_dir() && !is_named && bundle.get(SIGNATURE_FILE).is_none() {
        let files = bundle.files().filter(|(path, _)| !path.starts_with(EVALS));
        package.bundle = Bundle::new(files.map(|(path, file)| (path.into(), file.clone())))?;
    }
    Ok(package)
}

pub(crate) fn check_fit_to_share(bundle: &Bundle) -> Result<()> {
    content::check_links(bundle)?;
    bundle.files().find(|(path, file)| is_secret(path, file)).map_or(Ok(()), |(path, _)| {
        Err(Error::new(ErrorKind::Refused, format!("`{path}` looks like a secret"))
            .with_hint("move it out of the skill"))
    })
}

pub(crate) fn is_secret(path: &str, file: &File) -> bool {
    const SAMPLES: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_sample = name.split('.').any(|part| SAMPLES.contains(&part));
    let first_line = file.bytes().unwrap_or_default().split(|byte| *byte == b'\n').next();
    [".env", ".netrc", ".git-credentials", ".pypirc"].contains(&name)
        || name.starts_with(".env.") && !is_sample
        || first_line.unwrap_or_default().trim_ascii_end().ends_with(b"PRIVATE KEY-----")
}

pub(crate) fn packages(path: &Path, parser: &dyn Parser) -> Result<Vec<Package>> {
    select(path, parser, false)
}

fn select(path: &Path, parser: &dyn Parser, is_verbatim: bool) -> Result<Vec<Package>> {
    let failed = |cause| Error::io("read", path, &cause);
    let real = path.canonicalize().map_err(failed)?;
    let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let tree: Box<dyn Tree> = if real.is_dir() {
        Box::new(Folder::new(real)?)
    } else {
        let bytes = hive_io::read_file(path, MAX_BYTES).map_err(failed)?;
        Box::new(archive::unpack(&bytes, &|message| tracing::warn!("{message}"))?)
    };
    let selected =
        Selection { tree: &*tree, name: &name, parser, is_verbatim }.select(None, &[])?;
    // An author must hear of a skill that is left out, so here that is an error.
    match selected.omissions.first() {
        Some(omission) => {
            Err(Error::new(ErrorKind::InvalidSkill, format!("cannot take {omission}")))
        }
        None if selected.packages.is_empty() => Err(no_skill(path)),
        None => Ok(selected.packages),
    }
}

fn one_package(path: &Path, parser: &dyn Parser) -> Result<Package> {
    only(packages(path, parser)?, path)
}

fn only(packages: Vec<Package>, path: &Path) -> Result<Package> {
    <[Package; 1]>::try_from(packages).map(|[package]| package).map_err(|all| {
        Error::new(
            ErrorKind::InvalidInput,
            format!("{} holds {} skills", path.display(), all.len()),
        )
        .with_hint("name one skill's folder")
    })
}

fn is_packed(path: &Path) -> bool {
    path.is_file()
        && path.file_stem().is_none_or(|it| {
            !it.eq_ignore_ascii_case("skill") || path.extension().is_some_and(|it| it == "zip")
        })
}

fn no_skill(path: &Path) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no skill in {}", path.display()))
}

/// Writes a new private key to a new file, and its public key beside it. Gives the latter's path.
/// It blocks.
pub fn new_key(file: &Path) -> Result<PathBuf> {
    let (key, public) = (SigningKey::generate()?, file.with_added_extension("pub"));
    if let Some(taken) = [file, &public].into_iter().find(|it| it.symlink_metadata().is_ok()) {
        return Err(Error::new(
            ErrorKind::InvalidInput,
            format!("{} already exists", taken.display()),
        )
        .with_hint("pick another name"));
    }
    for (path, text) in [(file, key.private_pem()?), (&public, key.public_pem()?)] {
        hive_io::create_file(path, text.as_bytes())
            .map_err(|cause| Error::io("write", path, &cause))?;
    }
    Ok(public)
}
