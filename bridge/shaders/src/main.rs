//! Translates each WGSL file in a folder to MSL and HLSL, with the naga that wgpu uses, and names those that fail.

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use std::{error::Error, fs, path::Path, process::ExitCode};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

struct Language {
    name: &'static str,
    capabilities: fn() -> Capabilities,
    /// Extensions that wgpu does not offer on this back end, so that weft writes no such shader there.
    lacks: &'static [&'static str],
    write: fn(&naga::Module, &ModuleInfo) -> Outcome,
}

const LANGUAGES: [Language; 2] = [
    Language { name: "MSL", capabilities: msl::supported_capabilities, lacks: &["wgpu_f64"], write: write_msl },
    Language {
        name: "HLSL",
        capabilities: hlsl::supported_capabilities,
        lacks: &["wgpu_f64", "wgpu_cooperative_matrix"],
        write: write_hlsl,
    },
];

fn write_msl(module: &naga::Module, info: &ModuleInfo) -> Outcome {
    let options = msl::Options { lang_version: (2, 3), ..Default::default() };
    let (_, translation) = msl::write_string(module, info, &options, &Default::default())?;
    translation.entry_point_names.into_iter().try_for_each(|entry| entry.map(drop))?;
    Ok(())
}

fn write_hlsl(module: &naga::Module, info: &ModuleInfo) -> Outcome {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_4,
        immediates_target: Some(Default::default()),
        ..Default::default()
    };
    let translation = hlsl::Writer::new(String::new(), &options, &Default::default()).write(module, info, None)?;
    translation.entry_point_names.into_iter().try_for_each(|entry| entry.map(drop))?;
    Ok(())
}

fn translate(path: &Path, counts: &mut [usize]) -> Outcome {
    let wgsl = fs::read_to_string(path)?;
    let module = naga::front::wgsl::parse_str(&wgsl).map_err(|error| error.emit_to_string(&wgsl))?;
    for (language, count) in LANGUAGES.iter().zip(counts) {
        if language.lacks.iter().any(|extension| wgsl.contains(&format!("enable {extension};"))) {
            continue;
        }
        let validated = Validator::new(ValidationFlags::all(), (language.capabilities)()).validate(&module);
        let info = validated.map_err(|error| format!("{}: {}", language.name, error.emit_to_string(&wgsl)))?;
        (language.write)(&module, &info).map_err(|error| format!("{}: {error}", language.name))?;
        *count += 1;
    }
    Ok(())
}

fn main() -> Outcome<ExitCode> {
    let folder = std::env::args_os().nth(1).ok_or("give the folder that WEFT_DUMP_WGSL named")?;
    let (mut counts, mut failures) = ([0; LANGUAGES.len()], 0);
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Err(error) = translate(&path, &mut counts) {
            eprintln!("{}: {error}", path.display());
            failures += 1;
        }
    }
    for (language, count) in LANGUAGES.iter().zip(counts) {
        println!("translated {count} shaders to {}", language.name);
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
