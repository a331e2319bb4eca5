"""Calls stats.fut from Python."""

import numpy as np
import stats

samples = np.array([2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0])
summary = stats.summarise(samples)
print("Python:", summary, np.asarray(stats.standardise(summary, samples)))
