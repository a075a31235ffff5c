// Makes every role="tablist" on the page work.
