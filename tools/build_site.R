# The pkgdown site, with the pages of docs/, which pkgdown would leave out.
site <- pkgdown::as_pkgdown()
pkgdown::build_site(site, install = FALSE, new_process = FALSE, preview = FALSE)
dir.create(file.path(site$dst_path, "docs"), showWarnings = FALSE)

for (page in Sys.glob("docs/*.md")) {
  lines <- gsub("(\\]\\([a-z-]+)[.]md", "\\1.html", readLines(page, encoding = "UTF-8"))
  body <- system2("pandoc", c("--from=gfm", "--to=html"), input = lines[-1], stdout = TRUE)
  body <- gsub("<table", "<table class=\"table\"", paste(body, collapse = "\n"), fixed = TRUE)
  content <- list(pagetitle = sub("^# ", "", lines[1]), body = body)
  pkgdown::render_page(site, "title-body", content, sub("md$", "html", page))
}
