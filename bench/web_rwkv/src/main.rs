//! Usage: web-rwkv-bench MODEL.st PROMPT GENERATED RUNS
//!
//! Runs an RWKV-7 model with every layer in NF4, and prints the best run's tokens a second as JSON.

use std::{error::Error, fs::File, time::Instant};

use web_rwkv::{
    context::{ContextBuilder, InstanceExt},
    runtime::{
        Runtime, TokioRuntime,
        infer::{Rnn, RnnInput, RnnInputBatch, RnnOption},
        loader::Loader,
        model::{ContextAutoLimits, ModelBuilder, Quant},
        v7,
    },
};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Feeds `prompt` tokens, `chunk` a step, and draws `draws` tokens greedily. Returns the seconds that it took.
async fn time(runtime: &dyn Runtime<Rnn>, prompt: usize, chunk: usize, draws: usize) -> Outcome<f64> {
    let tokens: Vec<u32> = (0..prompt as u32).map(|i| 1 + i * 7 % 250).collect();
    let mut input = RnnInput::new(vec![RnnInputBatch::new(tokens, RnnOption::Last)], chunk);
    let start = Instant::now();
    let mut drawn = 0;
    while drawn < draws {
        let (rest, output) = runtime.infer(input).await?;
        input = rest;
        let logits = output[0].0.iter().enumerate();
        if let Some((token, _)) = logits.max_by(|a, b| a.1.total_cmp(b.1)) {
            input.batches[0].push(token as u32);
            drawn += 1;
        }
    }
    Ok(start.elapsed().as_secs_f64())
}

#[tokio::main]
async fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, prompt, generated, runs] = &arguments[..] else {
        return Err("usage: web-rwkv-bench MODEL.st PROMPT GENERATED RUNS".into());
    };
    let (prompt, generated, runs): (usize, usize, usize) = (prompt.parse()?, generated.parse()?, runs.parse()?);

    // SAFETY: nothing changes the file during the run.
    let bytes = unsafe { memmap2::Mmap::map(&File::open(path)?)? };
    let tensors = safetensors::SafeTensors::deserialize(&bytes)?;
    let info = Loader::info(&tensors)?;
    let adapter = wgpu::Instance::default().adapter(wgpu::PowerPreference::HighPerformance).await?;
    let name = adapter.get_info().name;
    let context = ContextBuilder::new(adapter).auto_limits(&info).build().await?;
    let layers = (0..info.num_layer).map(|layer| (layer, Quant::NF4)).collect();
    let model = ModelBuilder::new(&context, tensors).quant(layers).build_v7().await?;
    let runtime = TokioRuntime::<Rnn>::new(v7::Bundle::<half::f16>::new(model, 1)).await;

    // The first run of each kind compiles its shaders, and so is never the best.
    let (mut prefill, mut decode) = (f64::INFINITY, f64::INFINITY);
    for run in 0..=runs {
        for chunk in [128, 512] {
            prefill = prefill.min(time(&runtime, prompt, chunk, 1).await?);
        }
        let draws = if run == 0 { 2 } else { generated };
        decode = decode.min(time(&runtime, 1, 128, draws).await? / draws as f64);
    }
    println!(r#"{{"adapter": {name:?}, "prefill_tps": {}, "decode_tps": {}}}"#, prompt as f64 / prefill, 1.0 / decode);
    Ok(())
}
