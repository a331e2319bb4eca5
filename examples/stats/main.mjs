import * as stats from "stats";

const samples = Float64Array.of(2, 4, 4, 4, 5, 5, 7, 9);
const summary = stats.summarise(samples);
const scores = await stats.promises.standardise(summary, samples);
console.log("Node:  ", summary, scores.toArray().join(" "));
