# Imputes the label with mice's defaults. Writes a column for each imputation; prints the seconds.
suppressMessages(library(mice))
paths <- commandArgs(trailingOnly = TRUE)
data <- read.csv(paths[1])
data$segment <- factor(ifelse(data$segment == 0, NA, data$segment))

seconds <- system.time(imputed <- mice(data, printFlag = FALSE, seed = 1))[["elapsed"]]
write.table(imputed$imp$segment, paths[2], quote = FALSE, row.names = FALSE, col.names = FALSE)
cat(seconds)
