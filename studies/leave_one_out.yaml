extends: paper
description: Does a proxy that was screened on the other tasks transfer to this one?
proxies:
  - {top: 3, screened_on: other_tasks}
  - {top: 1, screened_on: this_task}
