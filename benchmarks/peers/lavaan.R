# The saturated normal model by full information, with observed-information errors.
# Prints a warm fit's seconds and its log-likelihood.
suppressMessages(library(lavaan))
data <- read.csv(commandArgs(trailingOnly = TRUE)[1])

# For a saturated model the analytic "h1" information is exact, and far quicker than the default.
saturated <- function(data) {
  lavCor(data, missing = "ml", meanstructure = TRUE, se = "standard", output = "fit",
         observed.information = "h1", baseline = FALSE, test = "none")
}

invisible(suppressWarnings(saturated(head(data[1:3], 200))))
seconds <- system.time(fit <- saturated(data))[["elapsed"]]
cat(sprintf("%.3f %.6f\n", seconds, logLik(fit)))
