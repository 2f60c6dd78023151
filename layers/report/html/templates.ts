/** The page's markup, for Eta. `<%= %>` escapes; `<%~ %>` is used only to include another template. */
import { STYLE } from './style';

const page = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>SafeAudit costs, <%= it.month %></title>
<style>${STYLE}</style>
</head>
<body>
<header>
  <div><p class="soft"><%= it.account %></p><h1>Data integrity costs, <%= it.month %></h1></div>
  <p class="soft"><%= it.period %> · Estimates in USD · <%= it.written %></p>
</header>
<main>
<% if (it.asIf) { %><p class="notice as-if"><b>Priced as if on S3.</b> <%= it.asIf %></p><% } %>
<% if (it.isEmpty) { %>
  <div class="empty">
    <h2>No jobs were recorded in <%= it.month %></h2>
    <p>No data was added or audited. A deployment that stands idle still has fixed costs, which this report cannot see.</p>
    <% if (it.lastMonth) { %><p>The month before came to <%= it.lastMonth %>.</p><% } %>
  </div>
<% } else { %>
  <%~ include('@headlines', it) %>
  <% if (it.isFree) { %>
    <p class="empty">All of this month's work was in folders, which nobody bills for.</p>
  <% } else { %>
    <%~ include('@charts', it) %>
  <% } %>
  <div class="pairs">
    <% if (!it.isFree) for (const bars of it.breakdowns) { %><%~ include('@bars', { ...bars, total: it.total, now: it.now }) %><% } %>
    <%~ include('@facts', { title: 'What was checked', rows: it.proved }) %>
  </div>
  <% if (it.savings.length) { %><%~ include('@savings', it) %><% } %>
  <%~ include('@datasets', it) %>
  <% if (it.unpriced.length) { %><%~ include('@facts', { title: 'Usage with no known price, which is in no total', rows: it.unpriced }) %><% } %>
<% } %>
</main>
<% if (!it.isEmpty) { %><footer><ul><% for (const note of it.notes) { %><li><%= note %></li><% } %></ul></footer><% } %>
</body>
</html>
`;

const headlines = `<div class="tiles">
<% for (const tile of it.tiles) { %>
  <div class="tile">
    <h2><%= tile.label %></h2>
    <p class="value <%= tile.value.length > 8 ? 'long' : '' %>"><% if (tile.prefix) { %><span><%= tile.prefix %></span> <% } %><%= tile.value %></p>
    <% if (tile.gauge) { const fill = tile.gauge.isOver ? 'over' : 'recurring' %>
      <svg class="bar" aria-hidden="true">
        <rect class="track" width="100%" height="100%"/>
        <rect class="<%= fill %>" opacity=".3" width="<%= tile.gauge.forecast %>%" height="100%"/>
        <rect class="<%= fill %>" width="<%= tile.gauge.spent %>%" height="100%"/>
      </svg>
    <% } %>
    <% for (const line of tile.lines) { %><small><%= line %></small><% } %>
  </div>
<% } %>
</div>
<% for (const alert of it.alerts) { %><p class="notice"><b><%= alert.title %>.</b> <%= alert.text %></p><% } %>`;

const plot = `<div class="y"><% for (const label of it.axis.labels) { %><span><%= label %></span><% } %></div>
<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="<%= it.label %>">
<path d="M0 0H100M0 25H100M0 50H100M0 75H100M0 100H100"/>`;

const charts = `<div class="pairs">
<section>
  <h2>Recurring cost through the month</h2>
  <p class="legend">
    <span><i class="stroke"></i>This month</span>
    <% if (it.running.forecast) { %><span><i class="stroke forecast"></i>Forecast</span><% } %>
    <% if (it.running.lastMonth) { %><span><i class="stroke before"></i>Last month</span><% } %>
  </p>
  <div class="chart">
    <%~ include('@plot', { axis: it.running.axis, label: 'Running total of recurring cost' }) %>
      <polygon points="<%= it.running.area %>"/>
      <polyline class="before" points="<%= it.running.lastMonth %>"/>
      <polyline class="forecast" points="<%= it.running.forecast %>"/>
      <polyline points="<%= it.running.month %>"/>
    </svg>
    <div class="x"><% for (const date of it.running.dates) { %><span><%= date %></span><% } %></div>
  </div>
</section>
<% if (it.months) { %>
<section>
  <h2>Month by month</h2>
  <p class="legend"><span><i class="recurring"></i>Recurring</span><span><i class="one-off"></i>One-off</span></p>
  <div class="chart">
    <%~ include('@plot', { axis: it.months.axis, label: 'Total cost of each month' }) %>
      <% for (const { title, x, width, recurring, oneOff } of it.months.columns) { %>
        <g><title><%= title %></title>
          <rect class="one-off" x="<%= x %>" width="<%= width %>" y="<%= 100 - recurring - oneOff %>" height="<%= oneOff %>"/>
          <rect class="recurring" x="<%= x %>" width="<%= width %>" y="<%= 100 - recurring %>" height="<%= recurring %>"/>
        </g>
      <% } %>
    </svg>
    <div class="x slots"><% for (const { name } of it.months.columns) { %><span><%= name %></span><% } %></div>
  </div>
</section>
<% } %>
</div>`;

const bars = `<section><table class="bars">
<thead><tr><th><h2><%= it.title %></h2></th><th><%= it.now %></th><% if (it.lastMonth) { %><th>Last month</th><% } %></tr></thead>
<tbody>
<% for (const row of it.rows) { %>
  <tr>
    <td><span class="<%= row.pool ? 'pool' : '' %>"><%= row.name %></span><svg class="bar" aria-hidden="true">
      <rect class="one-off" x="<%= row.recurringWidth %>%" width="<%= row.width - row.recurringWidth %>%" height="100%"/>
      <rect class="recurring" width="<%= row.recurringWidth %>%" height="100%"/>
    </svg></td>
    <td class="cost"><%= row.cost %></td>
    <% if (it.lastMonth) { %><td class="soft"><%= row.lastMonth %></td><% } %>
  </tr>
<% } %>
</tbody>
<tfoot><tr><td>Total</td><td class="total"><%= it.total %></td><% if (it.lastMonth) { %><td class="soft"><%= it.lastMonth %></td><% } %></tr></tfoot>
</table></section>`;

const facts = `<section><table class="ruled">
<thead><tr><th colspan="2"><h2><%= it.title %></h2></th></tr></thead>
<tbody><% for (const [name, value] of it.rows) { %><tr><td><%= name %></td><td><%= value %></td></tr><% } %></tbody>
</table></section>`;

const savings = `<section class="whole"><table class="ruled stacked">
<thead><tr><th><h2>Against other ways to check</h2></th><th>Would cost</th><th>SafeAudit</th><th>Saved</th></tr></thead>
<tbody>
<% for (const row of it.savings) { %>
  <tr>
    <td><%= row.alternative %><% if (row.scope) { %><small><%= row.scope %></small><% } %></td>
    <td><%= row.theirs %></td><td><%= row.ours %></td>
    <td class="<%= row.isDearer ? 'dearer' : 'saved' %>"><%= row.saved %></td>
  </tr>
<% } %>
</tbody>
</table>
<small>SafeAudit's figure is its recurring cost, without one-off costs. Downloads are priced over the internet. To a machine in the data's own cloud region, they would cost far less.</small>
</section>`;

const datasets = `<section><table class="ruled">
<thead><tr>
  <th><h2>Every dataset</h2></th><th class="text wide label"><%= it.groupBy %></th><th class="wide">Protected</th><th class="wide">Checked</th>
  <th>Latest audit</th><th class="wide">Budget used</th><th class="wide">One-off</th><th>Total cost</th>
</tr></thead>
<tbody>
<% for (const row of it.datasets) { %>
  <tr>
    <td class="<%= row.pool ? 'pool' : '' %>"><%= row.name %></td><td class="text wide"><%= row.group %></td>
    <td class="wide"><%= row.size %></td><td class="wide"><%= row.proved %></td>
    <td class="<%= row.verdict %>"><%= row.verdict %></td><td class="wide"><%= row.budget %></td>
    <td class="wide"><%= row.oneOff %></td><td class="cost"><%= row.cost %></td>
  </tr>
<% } %>
</tbody>
<tfoot><tr><td>Total</td><td class="wide" colspan="3"></td><td></td><td class="wide" colspan="2"></td><td class="total"><%= it.total %></td></tr></tfoot>
</table></section>`;

export const TEMPLATES = { page, headlines, plot, charts, bars, facts, savings, datasets };
