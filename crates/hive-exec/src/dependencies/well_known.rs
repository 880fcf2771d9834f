//! The imports whose package is known for sure. Any other name may be a stranger's in the index.

/// The package has the module's name.
const PYTHON: &str = "\
    aiohttp altair anndata anthropic astropy bokeh boto3 cairosvg chardet click cryptography \
    defusedxml duckdb fastapi feedparser flask folium geopandas h5py html2text httpx imageio \
    jinja2 jsonschema lifelines lxml markdown markdownify matplotlib mpmath networkx nltk numpy \
    openai openpyxl pandas pdf2image pdfplumber playwright plotly polars psutil pyarrow pydantic \
    pydub pygments pypdf pypdfium2 pytesseract pytest pytz qrcode rdkit reportlab requests rich \
    scanpy scipy seaborn shapely six sqlalchemy statsmodels sympy tabulate tiktoken toml tomli \
    tqdm typer uvicorn websockets xarray xlrd xlsxwriter";
const PYTHON_RENAMED: &str = "\
    Bio=biopython PIL=pillow PyPDF2=pypdf2 bs4=beautifulsoup4 cv2=opencv-python-headless \
    dateutil=python-dateutil docx=python-docx dotenv=python-dotenv fitz=pymupdf fpdf=fpdf2 \
    jwt=pyjwt pdfminer=pdfminer.six pptx=python-pptx pymupdf=pymupdf skimage=scikit-image \
    sklearn=scikit-learn yaml=pyyaml";
const NPM: &str = "\
    @mozilla/readability ajv axios chalk cheerio commander csv-parse date-fns dayjs docx dotenv \
    exceljs express glob js-yaml jsdom jszip lodash mammoth markdown-it marked minimist node-fetch \
    openai papaparse pdf-lib pdfjs-dist pdfkit playwright pptxgenjs qrcode react react-dom \
    react-icons sharp turndown uuid ws yaml yargs zod";

pub(super) fn python(module: &str) -> Option<&'static str> {
    let mut renamed = PYTHON_RENAMED.split(' ').filter_map(|entry| entry.split_once('='));
    let found = renamed.find(|(name, _)| *name == module).map(|(_, package)| package);
    found.or_else(|| PYTHON.split(' ').find(|name| *name == module))
}

pub(super) fn is_npm(package: &str) -> bool {
    NPM.split(' ').any(|name| name == package)
}
