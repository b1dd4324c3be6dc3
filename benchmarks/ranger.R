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
start <- Sys.time()
model <- fit(setting$trees)
fitted <- Sys.time()
predicted <- ask(model)
seconds <- as.numeric(c(fitted - start, Sys.time() - fitted), units = "secs")
if (!setting$regression) predicted <- as.numeric(as.character(predicted))
writeBin(c(seconds, predicted), file.path(folder, "result"))
