name: climatorch report
description: The data, split, scores, plots and versions of a climatorch fit, on one page.
create_dir: false
