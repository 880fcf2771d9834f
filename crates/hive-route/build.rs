//! Writes the tokenizer's vocabulary as a table that needs no loading, which takes a tenth of a second.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "tokenizer")]
    {
        let vocabulary = tiktoken_rs::o200k_base()?;
        let ordinary = (0..)
            .map_while(|rank: u32| Some((vocabulary.decode_bytes(&[rank]).ok()?, u64::from(rank))));
        let mut tokens: Vec<_> = ordinary.collect();
        tokens.sort_unstable();
        let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
        std::fs::write(folder.join("ranks.fst"), fst::Map::from_iter(tokens)?.as_fst().as_bytes())?;
        // A look-ahead needs an engine that backtracks, so `o200k.rs` does that part itself.
        let pattern = tiktoken_rs::O200K_BASE_PAT_STR.replace(r"\s+(?!\S)|", "");
        std::fs::write(folder.join("pattern.txt"), pattern)?;
    }
    Ok(())
}
