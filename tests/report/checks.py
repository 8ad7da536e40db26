import re
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.ids, self.addresses, self.text = set(), [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids += [value for name, value in attributes if name == "id"]
        self.addresses += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def assert_every_number_is_cited(report, allowed=()):
    statements = [*report.summary, *(s.statement for s in report.sections if s.statement)]
    assert statements
    for statement in statements:
        answer = report.section(statement.section).answer
        assert answer.status == "verified"
        assert "".join(text for text, _ in statement.pieces()) == statement.text
        for text, citation in statement.pieces():
            if citation:
                assert answer.rows[citation.row][answer.columns.index(citation.column)] == citation.value
            else:
                assert set(re.findall(r"\d+", text)) <= set(allowed), statement.text
    page = Page(report.html)
    assert len(page.ids) == len(set(page.ids))
    assert {address[1:] for address in page.addresses if address != "data:,"} <= set(page.ids)
    assert set(re.findall(r"\]\(#([\w-]+)\)", report.markdown)) <= set(
        re.findall(r'<a id="(.+?)"', report.markdown)
    )


def records(report, title):
    answer = next(section.answer for section in report.sections if section.title.startswith(title))
    return [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]
