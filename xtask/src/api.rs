//! Keeps a list of each crate's public items, so that a change to one shows in a diff.
//!
//! The lint `unreachable_pub` makes every `pub` in the source a public item.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use quote::ToTokens;
use syn::{Attribute, Fields, ImplItem, Item, TraitItem, Type, Visibility};

/// Writes the lists anew, and fails if one has changed.
pub(crate) fn check() -> Result<()> {
    println!("$ public API");
    let (root, mut changed) = (crate::workspace(), Vec::new());
    for folder in std::fs::read_dir(root.join("crates"))? {
        let folder = folder?;
        let list =
            public_items(read_items(&folder.path().join("src"))?) + &features(&folder.path())?;
        let file = root.join("tests/snapshots/api").join(folder.file_name()).with_extension("txt");
        if std::fs::read_to_string(&file).ok().as_ref() != Some(&list) {
            std::fs::write(&file, list)?;
            changed.push(folder.file_name().display().to_string());
        }
    }
    ensure!(
        changed.is_empty(),
        "the API of {} has changed; see `git diff tests/snapshots`",
        changed.join(", ")
    );
    Ok(())
}

fn features(folder: &Path) -> Result<String> {
    let manifest = std::fs::read_to_string(folder.join("Cargo.toml"))?;
    let table = manifest.lines().skip_while(|it| *it != "[features]");
    Ok(table.filter(|it| it.contains(" = ")).flat_map(|it| ["feature ", it, "\n"]).collect())
}

fn read_items(folder: &Path) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            items.extend(read_items(&path)?);
        } else if path.extension().is_some_and(|it| it == "rs") {
            items.extend(syn::parse_file(&std::fs::read_to_string(path)?)?.items);
        }
    }
    Ok(items)
}

/// In an order that does not depend on the files that they are in.
fn public_items(items: Vec<Item>) -> String {
    let name = |item: &Item| match item {
        Item::Struct(it) if is_public(&it.vis) => Some(it.ident.clone()),
        Item::Enum(it) if is_public(&it.vis) => Some(it.ident.clone()),
        _ => None,
    };
    let types: Vec<_> = items.iter().filter_map(name).collect();
    let is_ours = |it: &Type| matches!(it, Type::Path(it) if it.path.segments.last().is_some_and(|it| types.contains(&it.ident)));
    let converts_ours = |it: &syn::ItemImpl| {
        it.trait_.iter().any(|it| types.iter().any(|ours| text(&it.1) == format!("From<{ours}>")))
    };
    let mut entries = BTreeSet::new();
    for item in items {
        match item {
            Item::Impl(mut block) if is_ours(&block.self_ty) || converts_ours(&block) => {
                let members = std::mem::take(&mut block.items);
                let owner = text(&block.self_ty);
                let bounds = text(&block.generics);
                entries.extend(
                    block.trait_.iter().map(|it| format!("{owner}: impl{bounds} {}", text(&it.1))),
                );
                entries.extend(members.into_iter().filter_map(|member| match member {
                    ImplItem::Fn(it) if is_public(&it.vis) => {
                        Some(format!("{owner}: {}{}", text(&it.sig), promises(&it.attrs)))
                    }
                    ImplItem::Const(it) if is_public(&it.vis) => {
                        Some(format!("{owner}: const {}: {}", it.ident, text(&it.ty)))
                    }
                    ImplItem::Type(it) => Some(format!("{owner}: {}", text(&it))),
                    _ => None,
                }));
            }
            other => entries.extend(describe(&other)),
        }
    }
    entries.into_iter().map(|it| it + "\n").collect()
}

fn describe(item: &Item) -> Vec<String> {
    let (name, head, members): (_, _, Vec<String>) = match item {
        Item::Struct(it) if is_public(&it.vis) => {
            let privacy = if it.fields.iter().all(|it| is_public(&it.vis)) { "" } else { " {..}" };
            let public = it.fields.iter().filter(|it| is_public(&it.vis));
            (
                &it.ident,
                format!("struct{}{privacy}{}", text(&it.generics), promises(&it.attrs)),
                public.map(field).collect(),
            )
        }
        Item::Enum(it) if is_public(&it.vis) => {
            let fields = |all: &Fields| all.iter().map(field).collect::<Vec<_>>().join(", ");
            // Their order is what a derived `Ord` goes by.
            let variants = it.variants.iter().zip(1..).map(|(it, place)| {
                format!("{place:02} {}({}){}", it.ident, fields(&it.fields), promises(&it.attrs))
            });
            (
                &it.ident,
                format!("enum{}{}", text(&it.generics), promises(&it.attrs)),
                variants.collect(),
            )
        }
        Item::Trait(it) if is_public(&it.vis) => {
            let method = |member: &TraitItem| match member {
                TraitItem::Fn(it) => {
                    text(&it.sig) + if it.default.is_some() { " {..}" } else { "" }
                }
                other => text(other),
            };
            (
                &it.ident,
                format!("trait {}", text(&it.supertraits)),
                it.items.iter().map(method).collect(),
            )
        }
        Item::Fn(it) if is_public(&it.vis) => (&it.sig.ident, text(&it.sig), Vec::new()),
        Item::Const(it) if is_public(&it.vis) => {
            (&it.ident, format!("const {}", text(&it.ty)), Vec::new())
        }
        Item::Type(it) if is_public(&it.vis) => {
            (&it.ident, format!("type{} = {}", text(&it.generics), text(&it.ty)), Vec::new())
        }
        Item::Mod(it) if is_public(&it.vis) => (
            &it.ident,
            "mod".into(),
            it.content.iter().flat_map(|it| &it.1).flat_map(describe).collect(),
        ),
        Item::Use(it) if is_public(&it.vis) => {
            return vec![format!("use {}{}", text(&it.tree), promises(&it.attrs))];
        }
        _ => return Vec::new(),
    };
    [head].into_iter().chain(members).map(|it| format!("{name}: {}", it.trim_end())).collect()
}

fn field(field: &syn::Field) -> String {
    field
        .ident
        .iter()
        .map(|it| format!("{it}: "))
        .chain([text(&field.ty), promises(&field.attrs)])
        .collect()
}

/// The attributes that users can rely on.
fn promises(attributes: &[Attribute]) -> String {
    let is_promise = |it: &&Attribute| {
        let names = ["cfg", "default", "derive", "non_exhaustive", "serde"];
        names.iter().any(|name| it.path().is_ident(name)) || text(&it.meta) == "doc(hidden)"
    };
    attributes.iter().filter(is_promise).flat_map(|it| [" ".into(), text(&it.meta)]).collect()
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

/// With spaces about where a person would put them.
fn text(tokens: &impl ToTokens) -> String {
    let tighter = [
        (" :: ", "::"),
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" :", ":"),
        ("& ", "&"),
        (" (", "("),
        (",)", ")"),
        (",}", "}"),
        ("mut self", "self"),
    ];
    let spaced = tokens.to_token_stream().to_string().replace("& mut self", "&mut\0self");
    tighter.iter().fold(spaced, |it, (loose, tight)| it.replace(loose, tight)).replace('\0', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_users_can_name_is_listed() {
        let source = "#[non_exhaustive] pub struct A { pub x: Vec<u8>, y: u8 } struct B;
            impl A { pub fn f(mut self) {} pub fn g(&mut self) {} pub(crate) fn h() {} }
            impl Clone for A {} impl Clone for B {}";
        assert_eq!(
            public_items(syn::parse_file(source).unwrap().items),
            "A: fn f(self)\nA: fn g(&mut self)\nA: impl Clone\nA: struct {..} non_exhaustive\nA: x: Vec<u8>\n"
        );
    }
}
