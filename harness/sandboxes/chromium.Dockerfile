# Follows the default image's Dockerfile, or the FROM line of another image: Chromium and fonts, where they are lacking.
RUN packages=; \
  { chromium --version || chromium-browser --version || google-chrome --version; } 2>/dev/null || packages=chromium; \
  find /usr/share/fonts -name '*.[ot]t[fc]' 2>/dev/null | grep -q . || packages="$packages fonts-liberation"; \
  [ -z "$packages" ] \
  || (apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      $packages fonts-liberation fonts-noto-color-emoji \
    && rm -rf /var/lib/apt/lists/*)
