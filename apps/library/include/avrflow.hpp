// The public API: detection, streaming, scoring, training and custom nodes.
#pragma once

#include "graphs/tasks/archive/archive.hpp"
#include "graphs/tasks/detect/detect.hpp"
#include "graphs/tasks/report/report.hpp"
#include "graphs/tasks/score/score.hpp"
#include "graphs/tasks/train/train.hpp"
