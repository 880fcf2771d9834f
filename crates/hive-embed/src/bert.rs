use std::cmp::Reverse;
use std::error::Error as StdError;
use std::fs;
use std::hash::Hash;
use std::path::Path;

use candle_core::{Device, IndexOp, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config, DTYPE};
use hive_core::{Error, ErrorKind, Result};
use serde_json::Value;
use tokenizers::{Encoding, Tokenizer, TruncationParams};
use xxhash_rust::xxh3::Xxh3Default;

use crate::{failed, first_line};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
/// Without these three, the mean is taken over as many tokens as the model has positions.
pub(crate) const POOLING: &str = "1_Pooling/config.json";
pub(crate) const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
pub(crate) const MODULES: &str = "modules.json";

/// Enough for quick matrix products, and few enough to stay in a core's cache.
const BATCH_TOKENS: usize = 512;
/// The tokenizer subtracts its own marks from the length, unchecked.
const MIN_TOKENS: usize = 8;

pub(crate) struct Bert {
    /// A digest of the model's files.
    pub(crate) id: String,
    model: BertModel,
    tokenizer: Tokenizer,
    pools_first_token: bool,
}

impl Bert {
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        Self::read(folder).map_err(|cause| {
            let (folder, cause) = (folder.display(), first_line(cause));
            Error::new(
                ErrorKind::Config,
                format!("cannot load the embedding model in {folder}: {cause}"),
            )
            .with_hint(format!("it must be a BERT, with {CONFIG}, {TOKENIZER} and {WEIGHTS}"))
        })
    }

    fn read(folder: &Path) -> Result<Self, Box<dyn StdError + Send + Sync>> {
        let file = |name| fs::read(folder.join(name)).map_err(|cause| format!("{name}: {cause}"));
        let (config, tokenizer, weights) = (file(CONFIG)?, file(TOKENIZER)?, file(WEIGHTS)?);
        let [pooling, sentence, modules] =
            [POOLING, SENTENCE_CONFIG, MODULES].map(|it| file(it).unwrap_or("{}".into()));
        let mut hasher = Xxh3Default::new();
        [&config, &tokenizer, &weights, &pooling, &sentence].hash(&mut hasher);

        let json = |name, bytes| {
            serde_json::from_slice::<Value>(bytes).map_err(|it| format!("{name}: {it}"))
        };
        let (config, pooling) = (json(CONFIG, &config)?, json(POOLING, &pooling)?);
        if let Some(part) = unsupported(&config, &pooling, &json(MODULES, &modules)?) {
            return Err(format!("it uses {part}, which Hive cannot run").into());
        }
        let config: Config = serde_json::from_value(config)?;
        let trained_length = json(SENTENCE_CONFIG, &sentence)?["max_seq_length"].as_u64();
        let trained_length = trained_length.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX);
        let max_length = config.max_position_embeddings.min(trained_length).max(MIN_TOKENS);

        let load_model = || {
            let weights = VarBuilder::from_buffered_safetensors(weights, DTYPE, &Device::Cpu)?;
            BertModel::load(weights, &config)
        };
        let (model, tokenizer) = rayon::join(load_model, || Tokenizer::from_bytes(tokenizer));
        let mut tokenizer = tokenizer?;
        // The files pad every text to one length, which costs several times the work.
        tokenizer.with_padding(None);
        tokenizer.with_truncation(Some(TruncationParams { max_length, ..Default::default() }))?;
        let (id, pools_first_token) =
            (format!("{:032x}", hasher.digest128()), pooling["pooling_mode_cls_token"] == true);
        Ok(Self { id, model: model?, tokenizer, pools_first_token })
    }

    /// The batches run one after another, since candle spreads each over the cores.
    pub(crate) fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let encodings = self.tokenizer.encode_batch(texts, true).map_err(failed)?;
        let mut texts: Vec<_> = encodings.iter().map(Encoding::get_ids).enumerate().collect();
        // Texts of like length share a batch, so that little work goes into padding.
        texts.sort_by_key(|(_, tokens)| Reverse(tokens.len()));
        let (mut vectors, mut rest) = (vec![Vec::new(); texts.len()], texts.as_slice());
        while let Some((_, longest)) = rest.first() {
            let batch;
            (batch, rest) =
                rest.split_at(BATCH_TOKENS.div_ceil(longest.len().max(1)).min(rest.len()));
            let embedded = self.forward(batch, longest.len()).map_err(failed)?;
            batch
                .iter()
                .zip(embedded)
                .for_each(|((position, _), vector)| vectors[*position] = vector);
        }
        Ok(vectors)
    }

    fn forward(
        &self,
        batch: &[(usize, &[u32])],
        length: usize,
    ) -> candle_core::Result<Vec<Vec<f32>>> {
        let padded = |value: fn(u32) -> u32| {
            let rows = batch
                .iter()
                .flat_map(|(_, it)| (0..length).map(|at| it.get(at).copied().map_or(0, value)));
            Tensor::from_vec(rows.collect(), (batch.len(), length), &Device::Cpu)
        };
        let (tokens, mask) = (padded(|token| token)?, padded(|_| 1)?);
        let states = self.model.forward(&tokens, &tokens.zeros_like()?, Some(&mask))?;
        if self.pools_first_token {
            return states.i((.., 0))?.to_vec2();
        }
        let mask = mask.to_dtype(DTYPE)?.unsqueeze(2)?;
        states.broadcast_mul(&mask)?.sum(1)?.broadcast_div(&mask.sum(1)?)?.to_vec2()
    }
}

/// A part that would otherwise be left out in silence. `roberta` has the same names for its weights,
/// but counts positions from 2.
fn unsupported<'a>(config: &'a Value, pooling: &'a Value, modules: &'a Value) -> Option<&'a str> {
    const KNOWN: [&str; 6] = [
        "bert",
        "pooling_mode_cls_token",
        "pooling_mode_mean_tokens",
        "Transformer",
        "Pooling",
        "Normalize",
    ];
    let modes = pooling.as_object().into_iter().flatten();
    let modes = modes
        .filter(|(key, on)| key.starts_with("pooling_mode_") && **on == true)
        .map(|it| it.0.as_str());
    let modules = modules
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["type"].as_str()?.rsplit('.').next());
    config["model_type"]
        .as_str()
        .into_iter()
        .chain(modes)
        .chain(modules)
        .find(|part| !KNOWN.contains(part))
}
