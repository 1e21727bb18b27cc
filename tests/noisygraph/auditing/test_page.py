"""The review page, in a real browser."""

import dataclasses
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import noisygraph

SALE = "-Sale <i>{{ 7 * 7 }}"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def audit(shop):
    return shop()


@pytest.fixture
def visit(browser, tmp_path):
    """Open an audit's page offline. Any script error or blocked resource fails the test."""
    context, errors = browser.new_context(offline=True), []

    def open_page(audit, name="audit"):
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", errors.append)
        page.goto((audit.save(tmp_path / name) / "audit.html").as_uri())
        return page

    yield open_page
    context.close()
    assert errors == []


def download(page, file):
    with page.expect_download() as pending:
        page.click("#download")
    pending.value.save_as(file)
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def test_decisions_survive_a_reload_and_come_back_over_two_rounds(visit, shop, audit, tmp_path):
    page, graph = visit(audit), audit.snapshot.graph
    page.keyboard.type("arc")
    page.keyboard.type("sale\n")
    page.click("#reject")
    page.click("#accept")
    page.click("#change")
    page.click("#class-list option:text('-Sale')")
    page.keyboard.type("au")
    page.reload()
    expect(page.locator("#progress")).to_have_text("6 of 9 decided")
    expect(page.locator("#about")).to_contain_text("Suspect 7")

    first = download(page, tmp_path / "first.csv")
    assert list(first.decision) == ["accept", "reject", "change", "reject", "accept", "change"]
    assert list(first.key[4:]) == ["'=1+1", "''=1+1"] and first.text[1] == "'=HYPERLINK(A1)"
    second = shop(decisions=tmp_path / "first.csv")
    assert list(second.corrected.label[:6]) == [SALE, SALE, SALE, "Seeds", "01", SALE]

    page = visit(second, "second")
    expect(page.locator("#progress")).to_have_text("0 of 3 decided")
    page.keyboard.type("rrr")
    assert len(download(page, tmp_path / "second.csv")) == 9
    third = shop(decisions=tmp_path / "second.csv")
    assert list(third.corrected.label) == list(second.corrected.label)
    assert list(third.corrected.key) == list(graph.keys) and not third.labels.flagged.any()
    expect(visit(third, "third").locator("#empty")).to_have_text("No label is flagged.")


def test_search_filters_and_the_table_of_confusions(visit, audit):
    page = visit(audit)
    page.keyboard.type("/CREME cafe")
    expect(page.locator(".row")).to_have_count(1)
    expect(page.locator("#progress")).to_have_text("0 of 9 decided")
    page.keyboard.type("\na")
    page.fill("#search", "no such thing")
    expect(page.locator("#empty")).to_be_visible()
    page.fill("#search", "")
    page.select_option("#status-filter", "undecided")
    expect(page.locator(".row")).to_have_count(8)
    page.click("[data-tab=confusions]")
    pair = page.locator("#confusion-rows tr").first
    expect(pair.locator("td")).to_have_text(["Seeds", SALE, "3", "", "15.0%"])
    pair.click()
    expect(page.locator(".row .given")).to_have_text(["Seeds"] * 3)
    page.locator(".row").last.click()
    expect(page.locator("#text")).to_have_text("product 6")


def test_the_evidence_is_shown_and_users_text_stays_text(visit, audit):
    page, graph = visit(audit), audit.snapshot.graph
    assert page.title() == "Audit of </title><script>shop"
    expect(page.locator("#text")).to_have_text(graph.texts[0])
    expect(page.locator("#accept b")).to_have_text(SALE)
    neighbours = graph.adjacency[[0]].indices[:6]
    expect(page.locator("#neighbours .chip + span")).to_have_text(list(graph.texts[neighbours]))
    given = (graph.labels[graph.adjacency[[0]].indices] == 0).mean()
    expect(page.locator("#neighbours-shares")).to_contain_text(f"{given:.0%} given label")
    labels = [graph.class_names[label] for label in graph.labels[neighbours]]
    expect(page.locator("#neighbours .chip")).to_have_text(labels)
    expect(page.locator("#similar li")).to_have_count(6)
    assert graph.texts[0] not in page.locator("#similar").inner_text()
    assert page.locator("img, i").count() == 0 and page.locator("script").count() == 2


def test_ten_thousand_suspects_are_all_reachable_in_a_short_document(visit, audit):
    many = noisygraph.planted(nodes=10_000, edges=20_000, features=20)
    labels = audit.labels.iloc[np.zeros(10_000, dtype=int)].assign(
        key=many.graph.keys, suggested="class 0"
    )
    page = visit(dataclasses.replace(audit, snapshot=many, labels=labels))
    page.keyboard.press("End")
    expect(page.locator("#about")).to_contain_text("Suspect 10,000")
    expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    assert page.locator(".row").count() < 40
