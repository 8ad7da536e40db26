// Changes to a typed question. Each returns a new one, without the parts that no longer refer to anything.

export function same(first, second) {
  return JSON.stringify(first) === JSON.stringify(second);
}

export function withPart(spec, name, value) {
  const { [name]: _, ...rest } = spec;
  return value == null || value.length === 0 ? rest : { ...rest, [name]: value };
}

// With no `item` the one at `place` is removed, and with `place` past the end one is added.
export function withItem(spec, name, place, item) {
  const items = spec[name] ?? [];
  const old = items[place];
  let changed = withPart(spec, name, items.toSpliced(place, 1, ...(item === undefined ? [] : [item])));
  if (name === "measures" && item) changed = without(changed, "list", "columns", "distinct");
  if (name === "filters" || old === undefined) return changed;
  // A ranking, or a test on the totals, passes to whatever takes the old one's place.
  const passOn = (parts, key) =>
    parts?.flatMap((part) => (same(key ? part[key] : part, old) ? (item === undefined ? [] : [key ? { ...part, [key]: item } : item]) : [part]));
  for (const [part, key] of [["order", "by"], ["having", "measure"], ["within"]]) changed = withPart(changed, part, passOn(spec[part], key));
  if (name === "groups") changed = without(changed, "columns");
  if (name === "groups" && !changed.groups) changed = without(changed, "order", "having", "window", "overall", "empty_groups");
  return spec.order && !changed.order ? without(changed, "limit", "ties", "within") : changed;
}

// The period stays on the date that it was on.
export function withPeriod(spec, period) {
  return withPart(spec, "period", period && { ...period, ...(spec.period?.column && { column: spec.period.column }) });
}

// A period's end is the first day after it.
export function periodOfDays(first, last) {
  const after = last && new Date(Date.parse(last) + 86_400_000).toISOString().slice(0, 10);
  return { ...(first && { start: first }), ...(after && { end: after }) };
}

export function without(spec, ...names) {
  return names.reduce((rest, name) => withPart(rest, name, null), spec);
}
