<?xml version="1.0" encoding="UTF-8"?>
<!-- Hands exported by samehand -->
<TEI xmlns="http://www.tei-c.org/ns/1.0">
  <teiHeader>
    <fileDesc>
      <titleStmt>
        <title>{{ title }}</title>
        <respStmt xml:id="catalogue"><resp>Names taken from</resp><name>the catalogue</name></respStmt>
        <respStmt xml:id="person"><resp>Names decided by</resp><name>a user of the archive</name></respStmt>
        <respStmt xml:id="samehand"><resp>Pages grouped, and names inferred, by</resp><name>samehand</name></respStmt>
      </titleStmt>
      <publicationStmt>
        <p>Made by samehand {{ made.version }} with model {{ made.model }} on <date when="{{ made.date }}">{{ made.date }}</date>.</p>
      </publicationStmt>
      <sourceDesc>
{% for volume, notes in volumes %}
{% set number = loop.index %}
        <msDesc xml:id="volume-{{ number }}">
          <msIdentifier>
{% if volume.first.shelfmark %}
            <repository>{{ volume.first.fields.get("repository", "") }}</repository>
{% endif %}
{% if volume.first.collection %}
            <collection>{{ volume.first.collection }}</collection>
{% endif %}
{% if volume.first.shelfmark %}
            <idno type="shelfmark">{{ volume.name }}</idno>
{% else %}
            <msName>{{ volume.name }}</msName>
{% endif %}
          </msIdentifier>
          <physDesc>
            <handDesc{% if volume.whole %} hands="{{ notes | length }}"{% endif %}>
{% for note in notes %}
{% set hand = numbers[note.runs[0].hand] %}
              <handNote xml:id="volume-{{ number }}-hand-{{ hand }}" scribeRef="#writer-{{ hand }}"{% if note.scope %} scope="{{ note.scope }}"{% endif %}>
                <persName ref="#writer-{{ hand }}">{{ note.runs[0].name }}</persName>
{% for run in note.runs %}
{% set source = run.pages[0].writer_from %}
                <locus from="{{ word(leaf_name(run.pages[0])) }}" to="{{ word(leaf_name(run.pages[-1])) }}" resp="#{{ source if source in ('person', 'catalogue') else 'samehand' }}" facs="{% for page in run.pages %}#page-{{ page.id }}{{ '' if loop.last else ' ' }}{% endfor %}">{{ run.extent }}</locus> ({{ run.grounds }}){{ "." if loop.last else ";" }}
{% endfor %}
              </handNote>
{% endfor %}
            </handDesc>
          </physDesc>
        </msDesc>
{% endfor %}
        <listPerson>
{% for hand, name in hands.items() %}
          <person xml:id="writer-{{ numbers[hand] }}" role="scribe"><persName>{{ name }}</persName></person>
{% endfor %}
        </listPerson>
      </sourceDesc>
    </fileDesc>
  </teiHeader>
  <facsimile>
{% for page in pages %}
    <surface xml:id="page-{{ page.id }}" n="{{ leaf_name(page) }}" ulx="0" uly="0" lrx="{{ page.width }}" lry="{{ page.height }}">
      <desc><idno type="SHA-256">{{ page.sha256 }}</idno>{% if is_url(page.link) %} <idno type="URI">{{ page.link }}</idno>{% endif %}</desc>
    </surface>
{% endfor %}
  </facsimile>
</TEI>
