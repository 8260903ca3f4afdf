// Explanations and differences as one page each, with the roofline as a picture.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "inspect/ptx/report/summary.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect {
namespace {

using namespace ptx;

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --ink: #1d232a; --paper: #fff; --faint: #5d6875; --rule: #dde2e8; --panel: #f5f7f9;
  --accent: #0b62c4; --warn: #9a5b00; --warned: #fff4dc; --gone: #ffe9e8; --new: #e2f7e5; --moved: #e6effc }
@media (prefers-color-scheme: dark) { :root { --ink: #dfe5ec; --paper: #14181d; --faint: #96a1ae; --rule: #303842;
  --panel: #1b2128; --accent: #6db1ff; --warn: #f0b552; --warned: #382c13; --gone: #422123; --new: #18351f; --moved: #1b2b42 } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1500px;
  margin: 0 auto; padding: 16px 24px 48px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 12px 0 } h2 { font-size: 17px; margin: 32px 0 12px; padding-top: 14px; border-top: 2px solid var(--rule) }
a { color: var(--accent) } code, h2, .code, .line { font-family: ui-monospace, Menlo, Consolas, monospace }
dl { display: grid; grid-template-columns: 8.5em 1fr; gap: 2px 12px; margin: 0; align-content: start }
dt { grid-column: 1; color: var(--faint) } dd { grid-column: 2; margin: 0 }
.overview { display: flex; flex-wrap: wrap; gap: 16px 32px; align-items: start } .overview dl { flex: 1 1 460px }
svg { flex: 0 1 440px; font-size: 11px; fill: var(--faint) } .grid { stroke: var(--rule) }
.roof { fill: none; stroke: currentColor; stroke-width: 2 } .now { color: var(--accent) } .was { color: var(--warn) }
.was .roof { stroke-dasharray: 5 4 } g { fill: currentColor } g text { font-weight: 600 }
.finding { margin: 10px 0; padding: 6px 12px; background: var(--panel); border-left: 4px solid var(--accent) }
.finding.warning { border-color: var(--warn) } .finding p { margin: 2px 0 }
.scroll { overflow-x: auto; margin-top: 16px }
table { width: 100%; min-width: 820px; table-layout: fixed; border-collapse: collapse; font-size: 13px }
th { text-align: left; color: var(--faint); font-weight: 500 } th, td { padding: 1px 8px; vertical-align: top }
tbody { border-top: 1px solid var(--rule) } td.source { background: var(--panel) }
small, .line { color: var(--faint); font-size: 12px } .line { text-align: right; user-select: none }
code + small { margin-left: .8em } .label, .control { color: var(--accent) } .unknown { color: var(--warn) }
.flagged > td:not(.source) { background: var(--warned) } tr:target > td:not(.source) { background: var(--moved) }
td.gone { background: var(--gone) } td.new { background: var(--new) } td.moved { background: var(--moved) }
)";

/// For an element's content or an attribute's value.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      case '\'': safe += "&#39;"; break;
      default: safe += c;
    }
  }
  return safe;
}

/// Of the picture and its margins, in pixels.
constexpr double width = 440, height = 290, left = 58, right = 22, top = 26, bottom = 42;

/// Whole decades, laid over a range of pixels.
struct axis {
  int low, high;
  double from, to;

  [[nodiscard]] double clamped(double number) const {
    return std::clamp(number, std::pow(10.0, low), std::pow(10.0, high));
  }
  [[nodiscard]] double operator()(double number) const {
    return from + (std::log10(clamped(number)) - low) / (high - low) * (to - from);
  }
};

double attainable(const roofline& limit, double intensity) {
  return std::min(intensity * limit.bytes_per_second, limit.flops_per_second);
}

std::string label_at(double x, double y, std::string_view anchor, std::string_view text, std::string_view more = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y, anchor, more, escaped(text));
}

std::string grid(const axis& x, const axis& y) {
  std::string svg;
  for (int decade = x.low; decade <= x.high; ++decade) {
    const double tick = std::pow(10.0, decade);
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x(tick), y.from, y.to) +
           label_at(x(tick), y.from + 15, "middle", figure(tick));
  }
  for (int decade = y.low; decade <= y.high; ++decade) {
    const double tick = std::pow(10.0, decade);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", x.from, y(tick), x.to) +
           label_at(x.from - 6, y(tick) + 4, "end", figure(tick / 1e12));
  }
  return svg + label_at((x.from + x.to) / 2, height - 8, "middle", "floating-point operations per byte") +
         label_at(-(y.from + y.to) / 2, 13, "middle", "TFLOP/s at most", "transform=\"rotate(-90)\"");
}

struct plotted {
  const roofline* limit;
  std::string_view label;
};

/// An `<svg>` with a roof and a point for each, on logarithmic axes. Empty if none has a known bound.
std::string roofline_plot(std::vector<plotted> kernels) {
  std::erase_if(kernels,
                [](const plotted& one) { return one.limit->bound_by == bound::unknown || one.limit->intensity == 0; });
  if (kernels.empty()) return "";
  const axis x{-2, 4, left, width - right};
  axis y{99, 0, height - bottom, top};
  for (const auto& [limit, label] : kernels) {
    y.low = std::min(y.low, static_cast<int>(std::floor(std::log10(attainable(*limit, x.clamped(0))))));
    y.high = std::max(y.high, static_cast<int>(std::ceil(std::log10(limit->flops_per_second * 1.5))));
  }

  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Roofline">)", width, height) + grid(x, y);
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    const roofline& limit = *kernels[at].limit;
    const bool is_last = at + 1 == kernels.size();
    const double ridge = limit.flops_per_second / limit.bytes_per_second, intensity = x.clamped(limit.intensity);
    const double across = x(intensity), up = y(attainable(limit, intensity));
    svg += fmt::format(
        R"(<g class="{}"><path class="roof" d="M{} {:.1f}L{:.1f} {:.1f}H{}"/><circle cx="{:.1f}" cy="{:.1f}" r="5"/>)",
        is_last ? "now" : "was", x.from, y(attainable(limit, x.clamped(0))), x(ridge), y(limit.flops_per_second), x.to,
        across, up);
    const bool is_right = across > width * 0.6;
    const std::string text = fmt::format("{}: {}", kernels[at].label.substr(0, 24),
                                         std::isinf(limit.intensity) ? "no traffic" : figure(limit.intensity));
    svg += label_at(across + (is_right ? -6 : 9), std::min(up + (is_last ? 17 : 31), y.from - (is_last ? 18 : 4)),
                    is_right ? "end" : "start", text) +
           "</g>";
  }
  const roofline& last = *kernels.back().limit;
  return svg +
         label_at(left, 15, "start",
                  fmt::format("{}: {} GB/s, {} TFLOP/s", last.gpu, figure(last.bytes_per_second / 1e9),
                              figure(last.flops_per_second / 1e12))) +
         "</svg>";
}

/// `inside` is HTML already.
std::string element(std::string_view tag, std::string_view inside, std::string_view kind = "") {
  return kind.empty() ? fmt::format("<{0}>{1}</{0}>", tag, inside)
                      : fmt::format(R"(<{0} class="{1}">{2}</{0}>)", tag, kind, inside);
}

std::string page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}</body></html>
)",
                     escaped(title), style, body);
}

std::string list_of(const std::vector<topic>& topics) {
  std::string html;
  for (const topic& one : topics) {
    if (!one.sentences.empty()) html += element("dt", escaped(one.label));
    for (const std::string& sentence : one.sentences) {
      const bool is_verdict = one.label == "bound" && &sentence == one.sentences.data();
      html += element("dd", is_verdict ? element("b", escaped(sentence)) : escaped(sentence)) + "\n";
    }
  }
  return element("dl", html);
}

std::string source_cell(const source_line& source, const std::string& note = "") {
  return element("small", escaped(join({place_of(source), note}, ", "))) + " " + element("code", escaped(source.text));
}

std::string table_of(std::string_view heads, std::string_view bodies) {
  return element("div", element("table", element("thead", element("tr", heads)).append(bodies)), "scroll") + "\n";
}

/// The ids of its rows start with `anchor`.
std::string listing_of(const explained_kernel& kernel, const std::string& anchor) {
  std::set<int> flagged;
  bool has_source = false;
  for (const finding& one : kernel.findings) {
    if (one.severity == finding::level::warning) flagged.insert(one.lines.begin(), one.lines.end());
  }
  for (const instruction_group& group : kernel.groups) has_source = has_source || group.source.line != 0;

  std::string bodies;
  for (const instruction_group& group : kernel.groups) {
    std::string rows;
    for (const explained_instruction& one : group.instructions) {
      rows += fmt::format(R"(<tr id="{}-{}"{}>)", anchor, one.line,
                          flagged.contains(one.line) ? R"( class="flagged")" : "");
      if (has_source && &one == group.instructions.data()) {
        rows += fmt::format(R"(<td class="source" rowspan="{}">{}</td>)", group.instructions.size(),
                            source_cell(group.source, group.note));
      }
      const std::string loop =
          one.begins_loop != 0 ? fmt::format("loop {0}, counted by trip{0}", one.begins_loop) : "&nbsp;";
      const std::string label =
          one.labels.empty() ? "" : element("div", escaped(join(one.labels, ", ") + ":"), "label");
      rows += element("td", (label.empty() ? "" : "<br>") + figure(one.line), "line") +
              element("td", label + escaped(one.text), "code");
      rows += fmt::format(R"(<td style="padding-left: {}px">{}{} {}</td></tr>)", 8 + 14 * std::min(one.depth, 8),
                          label.empty() ? "" : element("div", loop, "label"),
                          element("code", escaped(one.meaning), one.category),
                          element("small", escaped(note_of(one)), one.category == "unknown" ? "unknown" : "")) +
              "\n";
    }
    bodies += element("tbody", rows);
  }
  return table_of(std::string{has_source ? R"(<th style="width: 26%">Source</th>)" : ""} +
                      R"(<th style="width: 3.2em"></th><th style="width: 27%">PTX</th><th>Meaning</th>)",
                  bodies);
}

std::string section_of(const explained_kernel& kernel, const std::string& anchor, const std::string& module_anchor) {
  const std::string plot = kernel.limit ? roofline_plot({{&*kernel.limit, kernel.name}}) : "";
  std::string html = fmt::format(R"(<h2 id="{}">{} {}</h2>)", anchor, kernel.kind, escaped(kernel.signature));
  html += element("div", list_of(topics_of(kernel)) + plot, "overview") + "\n";
  for (const finding& one : kernel.findings) {
    const std::string head = fmt::format(R"(<b>{}: {}</b> <a href="#{}-{}">{}</a>)", to_string(one.severity), one.kind,
                                         module_anchor, one.lines[0], escaped(place_of(one)));
    html += element("div",
                    element("p", head) + element("p", escaped(one.message)) +
                        element("p", element("small", "Remedy: ") + escaped(one.remedy)),
                    fmt::format("finding {}", to_string(one.severity))) +
            "\n";
  }
  return html + listing_of(kernel, module_anchor);
}

/// `shown` is the source line that this side showed last.
std::string cells_of(const std::optional<diff_side>& side, std::string_view kind, source_line& shown) {
  if (!side) return R"(<td class="source"></td><td></td><td></td>)";
  const bool is_new = side->source.line != 0 && std::exchange(shown, side->source) != side->source;
  const std::string label = join(side->instruction.labels, ", ");
  const std::string words = join({side->instruction.meaning, kind == "moved" ? "(moved)" : ""}, " ");
  const std::string meaning = kind.empty() ? "" : element("div", element("small", escaped(words)));
  return element("td", is_new ? source_cell(side->source) : "", "source") +
         element("td", figure(side->instruction.line), "line") +
         element("td",
                 (label.empty() ? "" : element("span", escaped(label) + ": ", "label")) +
                     escaped(side->instruction.text) + meaning,
                 fmt::format("code {}", kind));
}

std::string section_of(const kernel_diff& kernel) {
  std::vector<plotted> points;
  if (kernel.limit_before) points.push_back({&*kernel.limit_before, "before"});
  if (kernel.limit_after) points.push_back({&*kernel.limit_after, "after"});
  std::string rows;
  source_line shown_before, shown_after;
  for (const diff_row& row : kernel.rows) {
    const auto kind = [&](std::string_view own) -> std::string_view {
      if (row.is == diff_row::state::same) return "";
      return row.is == diff_row::state::moved ? "moved" : own;
    };
    rows += element("tr",
                    cells_of(row.before, kind("gone"), shown_before) + cells_of(row.after, kind("new"), shown_after)) +
            "\n";
  }
  const auto heads = [](std::string_view side) {
    return fmt::format(R"(<th style="width: 19%">{}</th><th style="width: 3.2em"></th><th>PTX</th>)", side);
  };
  return element("h2", escaped(kernel.signature)) +
         element("div",
                 list_of({topic_of("changes", kernel.changes), topic_of("effects", kernel.effects)}) +
                     roofline_plot(points),
                 "overview") +
         table_of(heads("Before") + heads("After"), element("tbody", rows));
}

}  // namespace

std::string to_html(const explanation& explained) {
  std::string contents, body;
  int kernels = 0;
  for (int index = 0; const explained_module& unit : explained.modules) {
    const std::string module_anchor = fmt::format("m{}", index++);
    body += (unit.name.empty() ? "" : element("h2", escaped(unit.name))) + list_of(topics_of(unit));
    for (const explained_kernel& kernel : unit.kernels) {
      const std::string anchor = fmt::format("k{}", kernels++);
      contents +=
          fmt::format(R"({}<a href="#{}">{}</a>)", kernels > 1 ? " &middot; " : "", anchor, escaped(kernel.name));
      body += section_of(kernel, anchor, module_anchor);
    }
  }
  if (!explained.unexplained.empty())
    body += element("p", escaped(too_many(explained))) + list_of({{"kernels", explained.unexplained}});
  return page(explained.file, (kernels > 1 ? element("p", contents) : "") + body);
}

std::string to_html(const difference& found) {
  std::string body = element("p", element("b", escaped(found.summary))) + list_of({topic_of("changes", found.changes)});
  for (const kernel_diff& kernel : found.kernels) {
    if (!kernel.changes.empty()) body += section_of(kernel);
  }
  return page(fmt::format("{} → {}", found.before, found.after), body);
}

}  // namespace lockstep::inspect
