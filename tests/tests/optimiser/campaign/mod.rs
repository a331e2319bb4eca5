//! Running a suite: many entries to a program and several inputs to each, with every outcome judged by the model.
//!
//! `OPTIMISER_BACKEND=multicore` runs through C all that otherwise runs on the JIT.

mod case;
mod exact;
mod shrink;

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;

pub use self::case::{Input, Judge, Model, Oracle, Sizes, Suite};
pub use self::exact::Exact;
use crate::generator::Generator;
use crate::seeds;
use crate::server::{Calls, INSTRUCTION_SETS, Server, Setting, Tuning};

/// How the programs of a suite are run.
#[derive(Clone)]
pub struct Way {
    /// A back end and its options.
    pub command: String,
    pub settings: Vec<Setting>,
}

impl Way {
    /// The default thresholds keep all but the largest loops on one thread, and the least share every loop.
    fn on_cpu(command: &str, seed: u64) -> Self {
        let (threads, tunings) = ([3, 2, 3, 5, 1][seed as usize % 5], &[Tuning::Default, Tuning::LeastThresholds]);
        let instruction_set = INSTRUCTION_SETS[2 - seed as usize % 3];
        Self { command: command.to_owned(), settings: vec![Setting { instruction_set, threads, tunings }] }
    }
}

/// What the programs of a run have reached.
#[derive(Default)]
pub struct Tally {
    entries: usize,
    /// How many calls gave a result and how many failed a check, and how many inputs the model had no answer for.
    pub successes: usize,
    pub failures: usize,
    unjudged: usize,
    /// Each remark of `--explain`, after the line of source that it is about.
    remarks: Vec<(String, String)>,
    drawn: BTreeSet<&'static str>,
}

impl Tally {
    /// Fails unless so many remarks have each phrase, and are about a line that has `source`.
    #[track_caller]
    pub fn assert_remarks(&self, least: usize, source: &str, phrases: &[&str]) {
        let count =
            |phrase: &str| self.remarks.iter().filter(|it| it.0.contains(source) && it.1.contains(phrase)).count();
        let counts: Vec<_> = phrases.iter().map(|phrase| (phrase, count(phrase))).collect();
        println!("{source}: {counts:?}");
        assert!(counts.iter().all(|it| it.1 >= least), "fewer than {least} on lines with `{source}`: {counts:?}");
    }

    fn add_remarks(&mut self, explanation: &str) {
        let mut source = "";
        for line in explanation.lines() {
            match line.strip_prefix("  column ") {
                Some(remark) => self.remarks.push((source.to_owned(), remark.to_owned())),
                None => source = line,
            }
        }
    }
}

/// What is wrong with a program.
struct Fault {
    /// The entry and the input, unless the whole program was refused or crashed.
    place: Option<(usize, usize)>,
    message: String,
}

impl Suite {
    /// Runs one program, with an entry for each body.
    fn attempt(&self, bodies: &[String], inputs: &[Input], way: &Way, tally: &mut Tally) -> Result<(), Fault> {
        let whole = |message| Fault { place: None, message };
        let entries: Vec<_> = bodies.iter().enumerate().map(|(at, body)| self.entry(&format!("e{at}"), body)).collect();
        let server = Server::new(&self.program(&String::from_iter(entries.iter().map(|it| &*it.0))), &way.command)
            .map_err(whole)?;
        tally.add_remarks(&server.explanation);
        let read = |body: &String| self.model(body).unwrap_or_else(|error| panic!("in the model, {error}:\n{body}"));
        let (models, mut judges, mut calls) = (Vec::from_iter(bodies.iter().map(read)), Vec::new(), Vec::new());
        for (number, input) in inputs.iter().enumerate() {
            let own =
                models.iter().enumerate().filter_map(|(at, it)| Some(((at, number), self.oracle.judge(it, input)?)));
            let own: Vec<((usize, usize), Judge)> = own.collect();
            let entries = own.iter().map(|&((at, _), _)| (format!("e{at}"), entries[at].1.clone())).collect();
            calls.push(Calls { entries, arguments: input.clone() });
            judges.extend(own);
        }
        tally.entries += bodies.len();
        tally.unjudged += bodies.len() * inputs.len() - judges.len();
        for (round, &setting) in way.settings.iter().enumerate() {
            let outcomes = server.run(&calls, setting).map_err(|error| whole(format!("with {setting:?}, {error}")))?;
            for (at, ((place, judge), outcome)) in judges.iter().cycle().zip(&outcomes).enumerate() {
                if let Some(wrong) = judge(outcome) {
                    let setting = Setting { tunings: &setting.tunings[..=at / judges.len()], ..setting };
                    return Err(Fault { place: Some(*place), message: format!("with {setting:?}, {wrong}") });
                }
                let count = if outcome.is_ok() { &mut tally.successes } else { &mut tally.failures };
                *count += usize::from(round == 0 && at < judges.len());
            }
        }
        Ok(())
    }

    /// Runs a program for each seed. Gives what they reached, unless other seeds were chosen, which may be too few.
    pub fn run(&self, seeds: Range<u64>, entries: usize, way: impl Fn(u64) -> Way) -> Option<Tally> {
        let (mut tally, mut faults) = (Tally::default(), Vec::new());
        for seed in seeds::chosen().unwrap_or(seeds) {
            let (mut generator, mut random, way) =
                (Generator::new(&self.grammar, seed), Rng::with_seed(!seed), way(seed));
            println!("trying seed {seed} on {}", way.command);
            let bodies: Vec<String> = (0..entries).map(|_| self.body(&mut generator)).collect();
            let inputs: Vec<Input> = self.sizes.iter().map(|&sizes| self.input(&mut random, sizes)).collect();
            tally.drawn.append(&mut generator.drawn);
            if let Err(fault) = self.attempt(&bodies, &inputs, &way, &mut tally) {
                // Shrinking is slow, and one fault tends to show in many programs.
                let report = if faults.is_empty() { self.report(&bodies, &inputs, &way, fault) } else { fault.message };
                println!("OPTIMISER_SEEDS={seed}..{} on {}: {report}\n", seed + 1, way.command);
                faults.push(seed);
            }
        }
        assert_eq!(faults, [0; 0], "these seeds are wrong");
        let Tally { entries, successes, failures, unjudged, .. } = tally;
        println!(
            "{entries} entries: {successes} results and {failures} failures are right; {unjudged} calls were left out"
        );
        assert!(successes > unjudged, "the model has too few answers");
        seeds::chosen().is_none().then_some(tally)
    }

    /// Runs the seeds on the JIT, and a part of the first program through C.
    pub fn run_on_cpu(&self, seeds: Range<u64>, entries: usize) -> Option<Tally> {
        let command = std::env::var("OPTIMISER_BACKEND").unwrap_or("jit".to_owned());
        let tally = self.run(seeds, entries, |seed| Way::on_cpu(&command, seed))?;
        let texts = self.grammar.steps.iter().map(|it| it.text).chain(self.grammar.rules.iter().map(|it| it.text));
        assert_eq!(Vec::from_iter(texts.filter(|it| !tally.drawn.contains(it))), [""; 0], "these were never drawn");
        self.run(0..1, entries / 4, |seed| Way::on_cpu("multicore", seed));
        Some(tally)
    }
}
