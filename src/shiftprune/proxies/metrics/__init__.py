"""What is measured. Importing a module below adds its metrics to `METRICS`."""

from shiftprune.proxies.metrics import accuracy, confidence, diversity, errors, hard_examples
from shiftprune.proxies.metrics.custom import metric_from_function, register_metric
from shiftprune.proxies.metrics.metric import METRICS, Direction, Metric, check_direction
