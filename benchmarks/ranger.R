# Fits and predicts with ranger for peers.py, which passes a folder of arrays and the settings.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
setting <- as.list(as.integer(arguments[-1]))
names(setting) <- c("features", "trees", "mtry", "threads", "seed", "regression", "extra")

read <- function(name) {
  path <- file.path(folder, name)
  readBin(path, "double", file.size(path) / 8)
}
table <- function(name) {
  matrix(read(name), ncol = setting$features, dimnames = list(NULL, paste0("x", 1:setting$features)))
}
X <- table("X")
X_test <- table("X_test")
y <- if (setting$regression) read("y") else factor(read("y"))

fit <- function(trees) {
  ranger::ranger(
    x = X, y = y, num.trees = trees, mtry = setting$mtry, min.node.size = 1,
    splitrule = if (setting$extra) "extratrees", replace = !setting$extra, sample.fraction = 1,
    oob.error = FALSE, num.threads = setting$threads, seed = setting$seed, verbose = FALSE
  )
}
ask <- function(model) predict(model, X_test, num.threads = setting$threads, verbose = FALSE)$predictions

invisible(ask(fit(1)))  # loads the package
invisible(gc())
on_linux <- file.exists("/proc/self/clear_refs")
megabytes <- function(name) {
  if (!on_linux) return(NaN)
  as.numeric(gsub("\\D", "", grep(name, readLines("/proc/self/status"), value = TRUE))) / 1024
}
seconds <- function(work) {
  start <- Sys.time()
  force(work)
  as.numeric(Sys.time() - start, units = "secs")
}
if (on_linux) cat("5", file = "/proc/self/clear_refs")  # forgets the peak so far
before <- megabytes("VmRSS")
fitting <- seconds(model <- fit(setting$trees))
memory <- megabytes("VmHWM") - before
predicting <- seconds(predicted <- ask(model))
if (!setting$regression) predicted <- as.numeric(as.character(predicted))
writeBin(c(fitting, predicting, memory, predicted), file.path(folder, "result"))
