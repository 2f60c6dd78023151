export const STYLE = `
:root { --ink: #17212f; --soft: #5a6676; --rule: #dfe4ea; --wash: #f4f6f9; --blue: #2563b0; --amber: #e5a032; --red: #b3261e; --green: #17714a; }
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 1080px; padding: 32px 32px 40px; background: #fff; color: var(--ink);
  font: 14px/1.45 system-ui, -apple-system, 'Segoe UI', Roboto, Arial, sans-serif; font-variant-numeric: tabular-nums;
  overflow-wrap: anywhere; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
h1, h2, p, ul { margin: 0; }
h1 { font-size: 2em; line-height: 1.2; letter-spacing: -.01em; }
h2 { font-size: 1.1em; }
header { display: flex; flex-wrap: wrap; gap: 4px 24px; justify-content: space-between; align-items: end; margin-bottom: 20px; }
section, footer { margin-top: 28px; min-width: 0; }
small, footer, .soft, .pool { color: var(--soft); }
small { display: block; font-size: .88em; }
.pool { font-style: italic; }
.notice { margin-top: 8px; padding: 8px 14px; border-left: 4px solid var(--red); background: #fdf1f0; }
.as-if { margin-bottom: 16px; padding: 12px 14px; border-color: var(--amber); background: #fff5e0; }
.empty { padding: 40px 24px; border-radius: 8px; background: var(--wash); text-align: center; }

.tiles { display: grid; grid-template-columns: repeat(4, minmax(0, 1fr)); gap: 12px; margin-bottom: 12px; }
.tile { padding: 14px 16px; border-radius: 8px; background: var(--wash); }
.tile h2 { font-size: .92em; font-weight: 600; color: var(--soft); }
.tile .value { margin: 2px 0 4px; font-size: 2em; font-weight: 700; line-height: 1.2; }
.tile .value.long { font-size: 1.3em; line-height: 1.85; }
.label::first-letter { text-transform: uppercase; }
.tile .value span { font-size: .5em; font-weight: 400; }
.tile:first-child { background: #173a68; color: #fff; --soft: #cfdcee; }
.pairs { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); column-gap: 40px; }
.pairs > :only-child { grid-column: 1 / -1; }

svg { display: block; width: 100%; overflow: visible; }
.bar { height: 7px; margin: 3px 0 2px; }
.recurring { fill: var(--blue); background: var(--blue); }
.one-off { fill: var(--amber); background: var(--amber); }
.over { fill: var(--red); }
.track { fill: var(--rule); }
.legend { display: flex; flex-wrap: wrap; gap: 0 16px; margin: 2px 0 14px; color: var(--soft); font-size: .88em; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; }
.legend .stroke { width: 16px; height: 4px; border-top: 2px solid var(--blue); }
.legend .forecast { border-top-style: dashed; }
.legend .before { border-color: #98a3b1; }
.chart { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 6px 8px; color: var(--soft); font-size: .82em; white-space: nowrap; }
.chart svg { height: 150px; }
.chart .y { display: flex; flex-direction: column; justify-content: space-between; line-height: 0; text-align: right; }
.chart .x { grid-column: 2; display: flex; justify-content: space-between; }
.chart .slots span { flex: 1; text-align: center; }
.chart path, .chart polyline { fill: none; stroke: var(--blue); stroke-width: 2; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
.chart path { stroke: var(--rule); stroke-width: 1; }
.chart polygon { fill: var(--blue); opacity: .1; }
.chart .forecast { stroke-dasharray: 5 4; }
.chart .before { stroke: #98a3b1; }

table { width: 100%; border-collapse: collapse; }
th, td { padding: 5px 0 5px 14px; text-align: right; vertical-align: top; white-space: nowrap; font-weight: 400; }
th:first-child, td:first-child { padding-left: 0; }
th:first-child, td:first-child, .text { text-align: left; white-space: normal; }
thead th { border-bottom: 1px solid var(--ink); color: var(--soft); font-size: .88em; vertical-align: bottom; }
thead h2 { color: var(--ink); font-size: 1.25em; }
tfoot td { border-top: 1px solid var(--rule); font-weight: 600; }
.bars th:first-child { width: 100%; }
.ruled td:first-child:has(+ .text) { min-width: 10em; }
.ruled tbody tr + tr td { border-top: 1px solid var(--rule); }
.intact, .saved { color: var(--green); }
.damaged, .inconclusive, .dearer { color: var(--red); }
.damaged, .saved, .dearer { font-weight: 600; }
footer { padding-top: 12px; border-top: 1px solid var(--rule); font-size: .88em; }
footer ul { padding-left: 18px; }

@media screen and (max-width: 760px) {
  body { padding: 20px 16px; }
  h1, .tile .value { font-size: 1.55em; }
  .tiles { grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 8px; }
  .tile { padding: 12px; }
  .pairs { grid-template-columns: minmax(0, 1fr); }
  .wide { display: none; }
  th, td { padding-left: 10px; }
  .stacked tr { display: grid; grid-template-columns: repeat(3, 1fr); }
  .stacked tr > :first-child { grid-column: 1 / -1; padding-bottom: 0; border-bottom: 0; }
  .ruled.stacked tbody tr td + td { border-top: 0; }
}
@page { margin: 14mm; }
@media print {
  body { max-width: none; padding: 0; font-size: 8.5pt; }
  section, footer { margin-top: 16px; }
  .pairs { column-gap: 24px; }
  .tile { padding: 10px 12px; }
  .chart svg { height: 105px; }
  .bar { height: 5px; margin: 2px 0 0; }
  th, td { padding-block: 3px; }
  tr, footer, .tile, .pairs > section, .whole { break-inside: avoid; }
  tfoot { display: table-row-group; }
}
`;
