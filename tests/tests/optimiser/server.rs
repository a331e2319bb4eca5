//! Compiling a program once, and calling it with each instruction set and number of threads.

use bindgen_fut_tests::{Folder, succeeds, warns, write};

/// A machine that lacks one uses the best that it has.
pub const INSTRUCTION_SETS: [&str; 3] = ["baseline", "avx2", "avx512"];

/// A scalar or an array, as the bits of its elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub element: String,
    pub shape: Vec<usize>,
    pub bits: Vec<u64>,
}

pub fn size_of(element: &str) -> usize {
    element[1..].parse::<usize>().map_or(1, |bits| bits / 8)
}

impl Value {
    pub fn new(element: &str, shape: &[usize], bits: impl IntoIterator<Item = u64>) -> Self {
        Self { element: element.to_owned(), shape: shape.to_vec(), bits: bits.into_iter().collect() }
    }

    fn ty(&self) -> String {
        "[]".repeat(self.shape.len()) + &self.element
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![b'b', 2, self.shape.len() as u8];
        bytes.extend(format!("{:>4}", self.element).bytes());
        bytes.extend(self.shape.iter().flat_map(|&size| (size as u64).to_le_bytes()));
        bytes.extend(self.bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size_of(&self.element))));
        bytes
    }

    /// Every NaN becomes the same one, since its sign and payload are up to the machine.
    fn read(bytes: &mut &[u8]) -> Self {
        let mut take = |count: usize| bytes.split_off(..count).unwrap();
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
        let (rank, element) = (take(3)[2], str::from_utf8(take(4)).unwrap().trim());
        let shape: Vec<usize> = (0..rank).map(|_| number(take(8)) as usize).collect();
        let infinity = match element {
            "f16" => 0x7c00,
            "f32" => f32::INFINITY.to_bits().into(),
            "f64" => f64::INFINITY.to_bits(),
            _ => u64::MAX,
        };
        let magnitude = u64::MAX >> (65 - 8 * size_of(element));
        let bits = (0..shape.iter().product()).map(|_: usize| number(take(size_of(element))));
        Self::new(element, &shape, bits.map(|bits| if bits & magnitude > infinity { magnitude } else { bits }))
    }
}

/// Each of the entries is called with the same arguments.
pub struct Calls {
    pub entries: Vec<String>,
    pub arguments: Vec<Value>,
}

/// The parts of a call's result, or its failure.
pub type Outcome = Result<Vec<Value>, String>;

pub struct Server {
    folder: Folder,
    /// What `--explain` printed.
    pub explanation: String,
}

impl Server {
    /// `OPTIMISER_CFLAGS` replaces the C compiler's options.
    pub fn optimised(program: &str) -> Self {
        let flags = std::env::var("OPTIMISER_CFLAGS").unwrap_or("-O0 -std=c99".into());
        let server = Self::compile(program, "multicore --explain", &flags);
        let parameters = succeeds(&mut server.folder.executable("p", "--print-params"));
        let least = |line: &str| format!("{}=0\n", line.split(' ').next().unwrap());
        write(&server.folder.path("tuning"), &parameters.lines().map(least).collect::<String>());
        server
    }

    /// The same program on the JIT. With no options, it has the same tuning.
    pub fn on_jit(&self, options: &str) -> Self {
        let server = Self::compile(&self.program(), &format!("jit {options}"), "");
        if options.is_empty() {
            write(&server.folder.path("tuning"), str::from_utf8(&self.folder.read("tuning")).unwrap());
        }
        server
    }

    fn program(&self) -> String {
        String::from_utf8(self.folder.read("p.fut")).unwrap()
    }

    pub fn compile(program: &str, command: &str, c_flags: &str) -> Self {
        let folder = Folder::with(&[("p.fut", program), ("tuning", "")]);
        let explanation =
            warns(folder.tool(command).args(["p.fut", "-w", "--server", "--c-api=0.26"]).env("CFLAGS", c_flags));
        Self { folder, explanation }
    }

    pub fn run(&self, calls: &[Calls], instruction_set: &str, threads: usize) -> Vec<Outcome> {
        let (mut commands, mut places) = (Vec::new(), Vec::new());
        for (group, Calls { entries, arguments }) in calls.iter().enumerate() {
            std::fs::write(
                self.folder.path(&format!("in{group}")),
                arguments.iter().flat_map(Value::to_bytes).collect::<Vec<_>>(),
            )
            .unwrap();
            let names: Vec<String> = (0..arguments.len()).map(|at| format!("in{group}_{at}")).collect();
            let typed: Vec<String> =
                names.iter().zip(arguments).map(|(name, it)| format!("{name} {}", it.ty())).collect();
            commands.push(format!("restore in{group} {}\n", typed.join(" ")));
            for entry in entries {
                let out = format!("out{}", places.len());
                places.push(commands.len());
                commands.push(format!("call {entry} {out} {}\n", names.join(" ")));
                commands.extend([format!("store {out} {out}\n"), format!("free {out}\n")]);
            }
        }
        let mut server = self.folder.executable("p", &format!("--tuning tuning --num-threads {threads}"));
        let output = succeeds(
            server.env("BINDGEN_FUT_INSTRUCTION_SET", instruction_set).stdin(Folder::input(commands.concat())),
        );
        let answers: Vec<&str> = output.split("%%% OK\n").skip(1).collect();
        let outcome = |(number, at): (usize, usize)| {
            if let Some((_, message)) = answers[at].split_once("%%% FAILURE\n") {
                assert!(message.contains("p.fut:"), "{}: {message}", commands[at]);
                return Err(message.to_owned());
            }
            let bytes = self.folder.read(&format!("out{number}"));
            let mut rest = &bytes[..];
            Ok(std::iter::from_fn(|| (!rest.is_empty()).then(|| Value::read(&mut rest))).collect())
        };
        places.into_iter().enumerate().map(outcome).collect()
    }

    /// Fails unless each version of a program's kernels gives what the unoptimised program does. Any check may be the
    /// one that fails.
    #[cfg(feature = "upstream")]
    pub fn assert_unchanged_on_opencl(program: &str, calls: &[Calls]) {
        let expected = Self::compile(program, "jit --no-optimise", "").run(calls, "baseline", 1);
        let server = Self::compile(program, "opencl", "-O0 -std=c99");
        for tuning in ["default_thread_block_size=2", "default_threshold=0"] {
            write(&server.folder.path("tuning"), tuning);
            let entries =
                calls.iter().flat_map(|it| it.entries.iter().map(move |entry| (entry, &it.arguments[0].shape)));
            for ((entry, shape), (found, expected)) in
                entries.zip(server.run(calls, "baseline", 1).iter().zip(&expected))
            {
                let is_same = found.as_ref().ok() == expected.as_ref().ok();
                assert!(is_same, "{entry} on {shape:?}, with {tuning}: {}", difference(found, expected));
            }
        }
    }

    /// Fails unless every way to run it gives what the unoptimised program does, and gives that.
    pub fn assert_unchanged(&self, calls: &[Calls], thread_counts: &[usize]) -> Vec<Outcome> {
        let expected = Self::compile(&self.program(), "c --no-optimise", "-O0 -std=c99").run(calls, "baseline", 1);
        let (jit, plain_jit, most) =
            (self.on_jit(""), self.on_jit("--no-optimise"), thread_counts[thread_counts.len() - 1]);
        let in_c = INSTRUCTION_SETS.iter().flat_map(|&set| thread_counts.iter().map(move |&it| ("C", self, set, it)));
        let on_jit =
            [("JIT", &jit, "baseline", 1), ("JIT", &jit, "avx512", most), ("plain JIT", &plain_jit, "avx512", 1)];
        for (way, server, set, threads) in in_c.chain(on_jit) {
            let each = calls.iter().flat_map(|it| it.entries.iter().map(move |entry| (entry, &it.arguments)));
            for ((entry, arguments), (found, expected)) in
                each.zip(server.run(calls, set, threads).iter().zip(&expected))
            {
                let shapes: Vec<_> = arguments.iter().map(|it| &it.shape).collect();
                assert!(
                    found == expected,
                    "{entry} on {shapes:?}, {way}, {set}, {threads} threads: {}",
                    difference(found, expected)
                );
            }
        }
        expected
    }
}

fn difference(found: &Outcome, expected: &Outcome) -> String {
    let (Ok(found), Ok(expected)) = (found, expected) else {
        return format!("the failure is {:?}, not {:?}", found.as_ref().err(), expected.as_ref().err());
    };
    let (part, (a, b)) = found.iter().zip(expected).enumerate().find(|(_, (a, b))| a != b).unwrap();
    match a.bits.iter().zip(&b.bits).position(|(a, b)| a != b) {
        Some(at) if a.shape == b.shape => format!("part {part} has {:#x} at {at}, not {:#x}", a.bits[at], b.bits[at]),
        _ => format!("part {part} has shape {:?}, not {:?}", a.shape, b.shape),
    }
}
